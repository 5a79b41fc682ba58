//===- CInterface.cpp - The functions of hop/c.h --------------------------===//

#include "api/Messages.h"
#include "hop/c.h"
#include "hop/executable.h"
#include "hop/transforms.h"

// NOLINTBEGIN(readability-identifier-naming): these names are C's.

namespace {

using hop::Error;
using hop::text;

static_assert(hop::DType(HOP_F32) == hop::DType::F32 &&
              hop::DType(HOP_C128) == hop::detail::kDTypes.back().dtype);

/// Owns the shapes and the names that some `hop_tensor`s point to.
class TensorList {
public:
  TensorList(std::vector<hop::Type> given, std::vector<std::string> called)
      : types(std::move(given)), names(std::move(called)) {
    // An empty list must not be NULL, which stands for a failure.
    tensors.reserve(types.size() + 1);
    for (size_t i = 0; i < types.size(); ++i) {
      hop::Shape &shape = types[i].shape;
      std::ranges::replace(shape, hop::dynamic, int64_t(HOP_DYNAMIC));
      tensors.push_back({int32_t(types[i].dtype), shape.size(), shape.data(),
                         nullptr, names[i].c_str()});
    }
  }
  TensorList(const TensorList &) = delete;
  TensorList &operator=(const TensorList &) = delete;

  void setData(size_t i, const void *data) { tensors[i].data = data; }
  const hop_tensor *get() const { return tensors.data(); }
  size_t size() const { return tensors.size(); }

private:
  std::vector<hop::Type> types;
  std::vector<std::string> names;
  std::vector<hop_tensor> tensors;
};

} // namespace

struct hop_function {
  explicit hop_function(hop::Function given)
      : function(std::move(given)),
        arguments(function.argumentTypes(), function.argumentNames()),
        results(function.resultTypes(), function.resultNames()) {}

  hop::Function function;
  TensorList arguments, results;
};

struct hop_executable {
  hop::Executable executable;
  std::vector<std::string> resultNames;
};

struct hop_results {
  std::vector<hop::Array> arrays;
  TensorList tensors;
};

namespace {

thread_local std::string lastMessage;
thread_local const char *lastError = "";

/// Gives what `body` does, or null if that throws.
template <typename Body>
auto catchErrors(const Body &body) noexcept -> decltype(body()) {
  try {
    try {
      return body();
    } catch (const std::bad_alloc &) {
      throw;
    } catch (const std::exception &error) {
      lastMessage = error.what();
      lastError = lastMessage.c_str();
    }
  } catch (...) {
    lastError = "out of memory";
  }
  return nullptr;
}

template <typename T>
T *require(T *pointer, std::string_view what) {
  if (!pointer)
    throw Error(text("expected ", what, ", but got NULL"));
  return pointer;
}

/// An empty array may be null.
template <typename T>
std::span<const T> requireArray(const T *items, size_t count,
                                std::string_view what) {
  return {count == 0 ? items : require(items, what), count};
}

/// Gives the list that `member` of `owner` is.
template <typename Owner>
const hop_tensor *getTensors(const Owner *owner, TensorList Owner::*member,
                             std::string_view what, size_t *count) {
  if (count)
    *count = owner ? (owner->*member).size() : 0;
  return catchErrors([&] { return (require(owner, what)->*member).get(); });
}

hop::Array borrow(const hop_tensor &tensor) {
  if (tensor.dtype < HOP_BOOL || tensor.dtype > HOP_C128)
    throw Error(
        text("expected a dtype such as HOP_F32, but got ", tensor.dtype));
  auto shape = requireArray(tensor.shape, tensor.rank, "a shape");
  for (int64_t extent : shape) {
    if (extent < 0)
      throw Error(text("an extent cannot be negative, but got ", extent));
  }
  if (std::ranges::count(shape, 0) == 0)
    require(tensor.data, "data");
  return hop::Array::borrow(
      tensor.data, {hop::DType(tensor.dtype), {shape.begin(), shape.end()}});
}

} // namespace

const char *hop_version() { return HOP_VERSION; }

const char *hop_last_error() { return lastError; }

hop_function *hop_function_parse(const void *bytes, size_t size,
                                 const char *entry) {
  return catchErrors([&] {
    auto source = requireArray(static_cast<const char *>(bytes), size, "bytes");
    return new hop_function(
        hop::parse({source.data(), source.size()}, entry ? entry : ""));
  });
}

hop_function *hop_function_load(const char *path, const char *entry) {
  return catchErrors([&] {
    return new hop_function(
        hop::parseFile(require(path, "a path"), entry ? entry : ""));
  });
}

const hop_tensor *hop_function_arguments(const hop_function *function,
                                         size_t *count) {
  return getTensors(function, &hop_function::arguments, "a function", count);
}

const hop_tensor *hop_function_results(const hop_function *function,
                                       size_t *count) {
  return getTensors(function, &hop_function::results, "a function", count);
}

hop_function *hop_function_grad(const hop_function *function,
                                const int64_t *positions, size_t count) {
  return catchErrors([&] {
    auto wrt = requireArray(positions, count, "positions");
    return new hop_function(hop::valueAndGradOfSum(
        require(function, "a function")->function, {wrt.begin(), wrt.end()},
        {"hop_function_grad", 0}));
  });
}

void hop_function_free(hop_function *function) { delete function; }

hop_executable *hop_function_compile(const hop_function *function,
                                     const char *target, unsigned threads) {
  return catchErrors([&] {
    const hop::Function &source = require(function, "a function")->function;
    std::string_view name = target ? target : "cpu";
    if (threads != 0 && name != "cpu")
      throw Error(text("threads are for the cpu target, not ", name));
    return new hop_executable{
        hop::compile(source, threads == 0 ? hop::Target::named(name)
                                          : hop::Target::cpu(threads)),
        source.resultNames()};
  });
}

hop_results *hop_executable_call(const hop_executable *executable,
                                 const hop_tensor *arguments, size_t count) {
  return catchErrors([&] {
    require(executable, "an executable");
    std::vector<hop::Array> inputs;
    for (const hop_tensor &tensor :
         requireArray(arguments, count, "arguments")) {
      try {
        inputs.push_back(borrow(tensor));
      } catch (const Error &error) {
        throw Error(text("argument ", inputs.size(), ": ", error.what()));
      }
    }
    std::vector<hop::Array> arrays = executable->executable.call(inputs);
    std::vector<hop::Type> types;
    types.reserve(arrays.size());
    for (const hop::Array &array : arrays)
      types.push_back(array.type());
    auto *results = new hop_results{
        std::move(arrays), {std::move(types), executable->resultNames}};
    for (size_t i = 0; i < results->arrays.size(); ++i)
      results->tensors.setData(i, results->arrays[i].data());
    return results;
  });
}

void hop_executable_free(hop_executable *executable) { delete executable; }

const hop_tensor *hop_results_tensors(const hop_results *results,
                                      size_t *count) {
  return getTensors(results, &hop_results::tensors, "results", count);
}

void hop_results_free(hop_results *results) { delete results; }

// NOLINTEND(readability-identifier-naming)
