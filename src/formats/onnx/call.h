// What a reader works with: one node of the model, with the Values of its inputs.
#pragma once

#include "base/error.h"
#include "formats/onnx/arithmetic.h"
#include "formats/onnx/builder.h"
#include "formats/onnx/tensor_reader.h"

namespace npuforge::onnx {

struct Call {
  Builder& builder;
  TensorReader& tensors;
  int64_t opset;
  std::vector<Attribute> attributes;
  std::vector<std::optional<Value>> inputs;
  /// For each output, whether anything reads it.
  std::vector<bool> wanted;
  /// Of all but the first output, which a reader returns.
  std::vector<std::optional<Value>> further_outputs;

  bool has_input(size_t index) const { return index < inputs.size() && inputs[index]; }
  /// An Error if it is left out.
  Value input(size_t index = 0) const;
  std::optional<Value> optional_input(size_t index) const;
  /// At least one.
  std::vector<Value> all_inputs() const;

  bool wants(size_t output) const { return output < wanted.size() && wanted[output]; }
  void give(size_t output, Value value);

  /// Null if the node lacks it.
  const Attribute* find(std::string_view name) const;
  /// Without a default, it is an Error if the node lacks it.
  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  bool flag(std::string_view name, bool otherwise = false) const;
  double real(std::string_view name, double otherwise) const;
  std::string_view text(std::string_view name, std::string_view otherwise) const;
  /// One of `choices`, of which the first is the default.
  std::string_view choice(std::string_view name,
                          std::initializer_list<std::string_view> choices) const;
  /// Each `bounded`. Empty if the node lacks it.
  std::vector<int32_t> integers(std::string_view name) const;
  /// A list that old opsets have as an attribute, and newer ones as an input.
  std::vector<int32_t> integers(std::string_view name, size_t input_index) const;
};

/// Spells one kind of ONNX operator in the Graph's operators, and returns its first output.
using Reader = Value (*)(Call&);

struct NamedReader {
  std::string_view type;  ///< after its domain and a dot, unless that is ONNX's own
  Reader read;
};

/// Null for an unsupported operator.
Reader find_reader(std::string_view type);

// One table for each file of readers.
std::span<const NamedReader> attention_readers();
std::span<const NamedReader> einsum_readers();
std::span<const NamedReader> elementwise_readers();
std::span<const NamedReader> index_readers();
std::span<const NamedReader> integer_readers();
std::span<const NamedReader> layer_readers();
std::span<const NamedReader> movement_readers();
std::span<const NamedReader> pool_readers();
std::span<const NamedReader> quantization_readers();
std::span<const NamedReader> reduction_readers();
std::span<const NamedReader> resize_readers();
std::span<const NamedReader> shape_readers();

}  // namespace npuforge::onnx
