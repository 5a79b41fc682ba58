//===- Trees.cpp - Nested containers, taken apart and put together --------===//
//
// A structure is `...` for a leaf, None for None, and otherwise the tuple
// (type, keys, children). A dict has keys, a registered class has its static
// data in their place, and a sequence has None. So a structure hashes and
// compares as any tuple does.
//
//===----------------------------------------------------------------------===//

#include "python/src/Bindings.h"

namespace hop::python {

static nb::handle orderedDictType() {
  static nb::handle type;
  if (!type)
    type = nb::object(nb::module_::import_("collections").attr("OrderedDict"))
               .release();
  return type;
}

/// The dict from each registered class to its `NodeRules` (see _tree.py).
static nb::handle registeredNodes() {
  static nb::handle nodes = nb::dict().release();
  return nodes;
}

/// Null unless `type` is registered.
static nb::object findRules(nb::handle type) {
  return nb::borrow(PyDict_GetItem(registeredNodes().ptr(), type.ptr()));
}

static nb::handle typeOf(PyTypeObject &type) {
  return reinterpret_cast<PyObject *>(&type);
}

static nb::tuple toTuple(nb::handle sequence) {
  PyObject *tuple = PySequence_Tuple(sequence.ptr());
  if (!tuple)
    throw nb::python_error();
  return nb::steal<nb::tuple>(tuple);
}

/// The tuple of `make(i)` for each i below `size`.
static nb::tuple makeTuple(size_t size, const auto &make) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(size));
  for (size_t i = 0; i != size; ++i)
    PyTuple_SetItem(tuple.ptr(), i, nb::object(make(i)).release().ptr());
  return tuple;
}

namespace {
/// Turns a container that holds itself into a RecursionError.
struct RecursionGuard {
  RecursionGuard() {
    if (Py_EnterRecursiveCall(" while flattening nested containers"))
      throw nb::python_error();
  }
  RecursionGuard(const RecursionGuard &) = delete;
  ~RecursionGuard() { Py_LeaveRecursiveCall(); }
};

class Flattener {
public:
  /// `isLeaf` may be null.
  Flattener(std::vector<nb::object> &leaves, nb::handle isLeaf)
      : leaves(leaves), isLeaf(isLeaf) {}

  nb::object visit(nb::handle tree) {
    PyObject *object = tree.ptr();
    if (isLeaf && nb::bool_(isLeaf(tree)))
      return visitLeaf(tree);
    if (tree.is_none())
      return nb::none();
    if (PyTuple_CheckExact(object) || PyList_CheckExact(object))
      return visitChildren(tree.type(), nb::none(), tree);
    if (PyDict_CheckExact(object))
      return visitDict(tree);
    if (nb::object rules = findRules(tree.type())) {
      nb::object parts = rules.attr("flatten")(tree);
      return visitChildren(tree.type(), nb::object(parts[1]),
                           nb::object(parts[0]));
    }
    if (PyTuple_Check(object) && nb::hasattr(tree, "_fields"))
      return visitChildren(tree.type(), nb::none(), tree);
    if (PyDict_Check(object) && tree.type().is(orderedDictType()))
      return visitDict(tree);
    return visitLeaf(tree);
  }

private:
  nb::object visitLeaf(nb::handle leaf) {
    leaves.push_back(nb::borrow(leaf));
    return nb::ellipsis();
  }

  nb::object visitChildren(nb::handle type, nb::handle keys,
                           nb::handle sequence) {
    RecursionGuard guard;
    nb::tuple items = toTuple(sequence);
    return nb::make_tuple(type, keys, makeTuple(items.size(), [&](size_t i) {
                            return visit(items[i]);
                          }));
  }

  /// A plain dict's keys are sorted, so that their order does not matter.
  nb::object visitDict(nb::handle dict) {
    RecursionGuard guard;
    nb::tuple keys;
    if (PyDict_CheckExact(dict.ptr())) {
      nb::list sorted = nb::borrow<nb::dict>(dict).keys();
      sorted.sort();
      keys = toTuple(sorted);
    } else {
      keys = toTuple(dict);
    }
    nb::tuple children = makeTuple(keys.size(), [&](size_t i) {
      return visit(nb::object(dict[keys[i]]));
    });
    return nb::make_tuple(dict.type(), keys, children);
  }

  std::vector<nb::object> &leaves;
  nb::handle isLeaf;
};
} // namespace

nb::object flatten(nb::handle tree, std::vector<nb::object> &leaves) {
  return Flattener(leaves, /*isLeaf=*/{}).visit(tree);
}

/// Takes the leaves that it needs from the front of `leaves`.
static nb::object build(nb::handle structure,
                        std::span<const nb::object> &leaves) {
  if (structure.is_none())
    return nb::none();
  if (structure.is(Py_Ellipsis)) {
    if (leaves.empty())
      throw Error("there are too few leaves for the structure");
    return std::exchange(leaves, leaves.subspan(1)).front();
  }
  auto node = nb::cast<nb::tuple>(structure);
  nb::object type = node[0], keys = node[1];
  auto children = nb::cast<nb::tuple>(node[2]);
  nb::tuple items = makeTuple(
      children.size(), [&](size_t i) { return build(children[i], leaves); });
  if (type.is(typeOf(PyTuple_Type)))
    return items;
  if (type.is(typeOf(PyList_Type)))
    return nb::list(items);
  if (nb::object rules = findRules(type))
    return rules.attr("unflatten")(keys, items);
  if (keys.is_none())
    return type(*items); // A named tuple.
  nb::object dict = type.is(typeOf(PyDict_Type)) ? nb::dict() : type();
  for (size_t i = 0; i != items.size(); ++i)
    dict[keys[i]] = items[i];
  return dict;
}

nb::object unflatten(nb::handle structure, std::span<const nb::object> leaves) {
  nb::object tree = build(structure, leaves);
  if (!leaves.empty())
    throw Error("there are too many leaves for the structure");
  return tree;
}

void bindTrees(nb::module_ &module) {
  module.def(
      "flatten",
      [](nb::handle tree, nb::handle isLeaf) {
        std::vector<nb::object> leaves;
        nb::object structure =
            Flattener(leaves, isLeaf.is_none() ? nb::handle() : isLeaf)
                .visit(tree);
        return nb::typed<nb::tuple, std::vector<nb::any>, nb::any>(
            nb::make_tuple(leaves, structure));
      },
      nb::arg("tree").none(), nb::arg("is_leaf") = nb::none());
  module.def("registered_nodes",
             [] { return nb::borrow<nb::dict>(registeredNodes()); });
  module.def(
      "unflatten",
      [](nb::handle structure, const nb::iterable &given) {
        std::vector<nb::object> leaves;
        for (nb::handle leaf : given)
          leaves.push_back(nb::borrow(leaf));
        return nb::borrow<nb::any>(unflatten(structure, leaves));
      },
      nb::arg().none(), nb::arg());
}

} // namespace hop::python
