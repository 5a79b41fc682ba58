//===- Einsum.cpp - Sums of products, as batched matrix products ----------===//

#include "api/tracer/Promotion.h"
#include "api/tracer/Shapes.h"
#include "hop/ops.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

namespace hop {

using namespace tracer;

namespace {

/// One character for each axis. The axes under an ellipsis are labelled 1, 2,
/// ... from the last, which are not letters.
using Labels = std::string;

struct Term {
  Tensor tensor;
  Labels labels;

  bool has(char label) const { return labels.find(label) != Labels::npos; }
  int64_t axisOf(char label) const {
    return static_cast<int64_t>(labels.find(label));
  }
};

using LabelExtents = std::map<char, Extent>;

} // namespace

template <typename Predicate>
static Labels filter(const Labels &labels, Predicate keep) {
  Labels kept;
  llvm::copy_if(labels, std::back_inserter(kept), keep);
  return kept;
}

static Labels ellipsisLabels(size_t count) {
  Labels labels;
  for (size_t i = count; i > 0; --i)
    labels += static_cast<char>(i);
  return labels;
}

/// Checks the letters of `subscripts`, and puts `middle` for its ellipsis.
static Labels expand(llvm::StringRef subscripts, const Labels &middle) {
  auto [before, after] = subscripts.split("...");
  if (!llvm::all_of(llvm::concat<const char>(before, after), llvm::isAlpha))
    fail("expected letters and at most one '...', but got '", subscripts.str(),
         "'");
  return before.str() + (subscripts.contains("...") ? middle : "") +
         after.str();
}

static std::vector<Term> parseInputs(llvm::StringRef inputs,
                                     const Tensors &operands) {
  llvm::SmallVector<llvm::StringRef> parts;
  inputs.split(parts, ',');
  if (parts.size() != operands.size())
    fail("'", inputs.str(), "' describes ", counted(parts.size(), "operand"),
         ", but got ", operands.size());
  std::vector<Term> terms;
  for (auto [part, operand] : llvm::zip(parts, operands)) {
    int64_t unnamed = operand.rank() - std::ssize(expand(part, ""));
    Labels labels = expand(part, ellipsisLabels(std::max<int64_t>(unnamed, 0)));
    if (std::ssize(labels) != operand.rank())
      fail("'", part.str(), "' does not name the ", operand.rank(),
           " axes of operand ", terms.size(), ", a ", operand.type());
    terms.push_back({operand, labels});
  }
  return terms;
}

/// Without `->`, the result has the ellipsis and then the letters that occur
/// once, in alphabetical order.
static Labels parseOutput(llvm::StringRef formula,
                          const std::vector<Term> &terms) {
  Labels all;
  size_t ellipsisRank = 0;
  for (const Term &term : terms) {
    all += term.labels;
    ellipsisRank = std::max<size_t>(
        ellipsisRank, llvm::count_if(term.labels, std::not_fn(llvm::isAlpha)));
  }
  if (!formula.contains("->")) {
    llvm::sort(all);
    return ellipsisLabels(ellipsisRank) + filter(all, [&](char label) {
             return llvm::isAlpha(label) && llvm::count(all, label) == 1;
           });
  }
  Labels output =
      expand(formula.split("->").second, ellipsisLabels(ellipsisRank));
  for (char label : output) {
    if (llvm::count(output, label) > 1)
      fail("the result names '", label, "' twice");
    if (!llvm::is_contained(all, label))
      fail("the result names '", label, "', which no operand has");
  }
  return output;
}

/// An extent of 1 stretches to that of the same label elsewhere.
static LabelExtents collectExtents(const std::vector<Term> &terms) {
  LabelExtents extents;
  for (const Term &term : terms) {
    for (auto [label, extent] :
         llvm::zip(term.labels, extentsOf(term.tensor))) {
      Extent &known = extents.try_emplace(label, extent).first->second;
      if (known.size == 1)
        known = extent;
      else if (extent.size != 1 && extent.size != known.size)
        fail("'", llvm::isAlpha(label) ? Labels(1, label) : "...",
             "' has the extents ", listed(Shape{known.size, extent.size}),
             ", the second in a ", term.tensor.type());
    }
  }
  return extents;
}

static Extents shapeFor(const Labels &labels, const LabelExtents &extents) {
  Extents shape;
  for (char label : labels)
    shape.push_back(extents.at(label));
  return shape;
}

/// Gives `term` exactly the axes `labels`, which include its own.
static Tensor arrange(const Term &term, const Labels &labels,
                      const LabelExtents &extents) {
  std::vector<int64_t> order;
  Shape shape;
  for (char label : labels) {
    if (term.has(label))
      order.push_back(term.axisOf(label));
    shape.push_back(term.has(label) ? term.tensor.shape()[order.back()] : 1);
  }
  return stretch(reshape(transpose(term.tensor, order), shape),
                 shapeFor(labels, extents));
}

/// Unlike `sum`, a contraction does not widen small integers.
static Tensor sumInType(const Tensor &terms, const Axes &axes) {
  return convert(sum(terms, axes), precisionOf(asNumber(terms)));
}

/// Where a label is repeated, keeps the elements on the diagonal.
static Term takeDiagonals(Term term) {
  for (int64_t axis = std::ssize(term.labels) - 1; axis >= 0; --axis) {
    int64_t first = term.axisOf(term.labels[axis]);
    if (first == axis)
      continue;
    Extents square(term.labels.size(), 1);
    square[first] = square[axis] = term.tensor.extent(axis);
    Tensor diagonal = reshape(eye(square[axis], DType::Bool), square);
    term.tensor = sumInType(where(diagonal, term.tensor, 0), axis);
    term.labels.erase(axis, 1);
  }
  return term;
}

static Term sumAllBut(const Term &term, const Labels &needed) {
  Term result;
  std::vector<int64_t> axes;
  for (char label : term.labels) {
    if (llvm::is_contained(needed, label))
      result.labels += label;
    else
      axes.push_back(term.axisOf(label));
  }
  result.tensor = sumInType(term.tensor, axes);
  return result;
}

/// The labels of `group` that can be one axis of a matrix. A `?` cannot be
/// merged, so it is left out unless it stands alone.
static Labels mergeable(const Labels &group, const LabelExtents &extents) {
  Labels fixed = filter(
      group, [&](char label) { return extents.at(label).size != dynamic; });
  return fixed.empty() ? group.substr(0, 1) : fixed;
}

/// The last run of neighbouring axes of `term` that are in `group`.
static Labels lastRun(const Term &term, const Labels &group) {
  Labels start = term.labels.substr(0, term.labels.find_last_of(group) + 1);
  return start.substr(start.find_last_not_of(group) + 1);
}

/// `term` as `[batch..., rows, columns]`.
static Tensor asMatrices(const Term &term, const Labels &batch,
                         const Labels &rows, const Labels &columns,
                         const LabelExtents &extents) {
  Shape shape = staticShape(shapeFor(batch, extents));
  for (const Labels &group : {rows, columns}) {
    shape.push_back(1);
    for (char label : group)
      shape.back() *= extents.at(label).size;
  }
  return reshape(arrange(term, batch + rows + columns, extents), shape);
}

/// The product of two terms, summed over the labels that are not `needed`.
static Term contract(Term lhs, Term rhs, const Labels &needed,
                     const LabelExtents &extents) {
  lhs = sumAllBut(lhs, needed + rhs.labels);
  rhs = sumAllBut(rhs, needed + lhs.labels);
  auto onlyIn = [](const Term &term, const Term &other) {
    return filter(term.labels, [&](char label) { return !other.has(label); });
  };
  Labels all = lhs.labels + onlyIn(rhs, lhs);
  Labels summed = filter(
      all, [&](char label) { return !llvm::is_contained(needed, label); });
  if (summed.empty())
    return {arrange(lhs, all, extents) * arrange(rhs, all, extents), all};

  Labels rows = mergeable(onlyIn(lhs, rhs), extents);
  Labels columns = mergeable(onlyIn(rhs, lhs), extents);
  // To merge axes that lie apart takes a copy, which costs more than a product
  // with a vector does.
  if (rows.empty())
    columns = lastRun(rhs, columns);
  else if (columns.empty())
    rows = lastRun(lhs, rows);
  Labels inner = mergeable(summed, extents);
  Labels batch = filter(all, [&](char label) {
    return !llvm::is_contained(rows + columns + inner, label);
  });
  Tensor product = matmul(asMatrices(lhs, batch, rows, inner, extents),
                          asMatrices(rhs, batch, inner, columns, extents));
  Labels labels = batch + rows + columns;
  return sumAllBut(
      {reshape(product, staticShape(shapeFor(labels, extents))), labels},
      needed);
}

Tensor einsum(std::string_view formula, const Tensors &operands,
              Location where) {
  OpScope op("einsum", where);
  std::string compact =
      filter(std::string(formula), [](char c) { return c != ' '; });
  std::vector<Term> terms = parseInputs(
      llvm::StringRef(compact).split("->").first, promoteAll(operands));
  Labels output = parseOutput(compact, terms);
  LabelExtents extents = collectExtents(terms);

  Term result = takeDiagonals(terms.front());
  for (size_t i = 1; i < terms.size(); ++i) {
    Labels needed = output;
    for (const Term &later : llvm::drop_begin(terms, i + 1))
      needed += later.labels;
    result = contract(result, takeDiagonals(terms[i]), needed, extents);
  }
  return arrange(sumAllBut(result, output), output, extents);
}

} // namespace hop
