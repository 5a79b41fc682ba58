//===- OnnxFuzzer.cpp - Any bytes as an ONNX model ------------------------===//
//
// Random changes to bytes seldom get past protobuf. So most mutations change
// one field of a model, which then reaches the rules of its ops.
//
//===----------------------------------------------------------------------===//

#include "hop/executable.h"
#include "hop/onnx.h"
#include "lib/import/onnx/onnx.pb.h"

#include <random>

using onnx::AttributeProto;
using onnx::GraphProto;
using onnx::NodeProto;
using onnx::TensorProto;

namespace {

class Mutator {
public:
  explicit Mutator(unsigned seed) : random(seed) {}

  void mutate(onnx::ModelProto &model) {
    if (chance(20) && model.opset_import_size() != 0)
      pick(*model.mutable_opset_import()).set_version(6 + below(25));
    else if (chance(3) && model.functions_size() != 0)
      mutateNodes(*pick(*model.mutable_functions()).mutable_node());
    else
      mutate(*model.mutable_graph());
  }

private:
  int below(int limit) { return static_cast<int>(random() % limit); }
  bool chance(int oneIn) { return below(oneIn) == 0; }

  template <typename List>
  typename List::reference pick(List &list) {
    return *(list.begin() + below(static_cast<int>(list.size())));
  }

  int64_t number() {
    std::array<int64_t, 8> extremes{INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX,
                                    1LL << 40, 1LL << 62, 100'000,   33};
    return chance(4) ? pick(extremes) : below(11) - 3;
  }

  /// Changes, adds or drops an entry.
  void mutate(google::protobuf::RepeatedField<int64_t> &list) {
    if (list.empty() || chance(6))
      list.Add(number());
    else if (chance(6))
      list.RemoveLast();
    else
      pick(list) = number();
  }

  void mutate(TensorProto &tensor) {
    if (chance(8)) {
      tensor.set_data_type(below(18));
    } else if (tensor.data_type() == TensorProto::INT64 && !chance(8)) {
      mutate(*tensor.mutable_int64_data());
      if (tensor.dims_size() == 1)
        tensor.set_dims(0, tensor.int64_data_size());
    } else if (tensor.float_data_size() != 0 && chance(2)) {
      pick(*tensor.mutable_float_data()) =
          chance(4) ? NAN : static_cast<float>(number()) / 2;
    } else {
      mutate(*tensor.mutable_dims());
    }
  }

  void mutate(AttributeProto &attribute) {
    if (attribute.has_g())
      mutate(*attribute.mutable_g());
    else if (attribute.has_t())
      mutate(*attribute.mutable_t());
    else if (attribute.has_f())
      attribute.set_f(chance(4) ? NAN : static_cast<float>(number()));
    else if (attribute.has_i())
      attribute.set_i(number());
    else
      mutate(*attribute.mutable_ints());
  }

  void mutate(onnx::TypeProto::Tensor &type) {
    auto &dims = *type.mutable_shape()->mutable_dim();
    if (chance(5))
      type.set_elem_type(below(18));
    else if (dims.empty() || chance(6))
      dims.Add()->set_dim_value(below(4));
    else if (chance(5))
      dims.RemoveLast();
    else
      pick(dims).set_dim_value(chance(3) ? -1 : number());
  }

  void mutateNodes(google::protobuf::RepeatedPtrField<NodeProto> &nodes) {
    if (nodes.empty())
      return;
    NodeProto &node = pick(nodes), &other = pick(nodes);
    auto &names = chance(4) ? *node.mutable_output() : *node.mutable_input();
    auto &others = chance(2) ? *other.mutable_output() : *other.mutable_input();
    std::string name = others.empty() || chance(5) ? "" : pick(others);
    if (node.attribute_size() != 0 && !chance(4))
      mutate(pick(*node.mutable_attribute()));
    else if (node.attribute_size() != 0 && chance(4))
      node.mutable_attribute()->RemoveLast();
    else if (chance(6))
      node.set_op_type(other.op_type());
    else if (names.empty() || chance(4))
      *names.Add() = name;
    else if (chance(3))
      names.RemoveLast();
    else
      pick(names) = name;
  }

  void mutate(GraphProto &graph) {
    if (graph.initializer_size() != 0 && chance(4))
      mutate(pick(*graph.mutable_initializer()));
    else if (graph.input_size() != 0 && chance(3))
      mutate(
          *pick(*graph.mutable_input()).mutable_type()->mutable_tensor_type());
    else if (graph.output_size() != 0 && chance(30))
      graph.mutable_output()->RemoveLast();
    else
      mutateNodes(*graph.mutable_node());
  }

  std::minstd_rand random;
};

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t maxSize);

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  onnx::ModelProto model;
  if (seed % 8 == 0 || !model.ParseFromArray(data, static_cast<int>(size)))
    return LLVMFuzzerMutate(data, size, maxSize);
  Mutator(seed).mutate(model);
  return model.SerializeAsString().copy(data, maxSize);
}

/// The bytes are refused with an Error, or else give a program that compiles.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    compile(hop::onnx::Model::parse({data, size}).function(),
            hop::Target::interpreter());
  } catch (const hop::Error &) {
    return 0;
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
