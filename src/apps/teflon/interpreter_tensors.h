#pragma once

#include <cstdlib>
#include <memory>

#include "apps/teflon/tflite_abi.h"
#include "formats/tflite/graph_reader.h"

namespace npuforge::teflon {

/// The tensors of a running interpreter. Constants are not copied: TFLite requires a model to
/// outlive its interpreters.
class InterpreterTensors final : public tflite::StoredTensors {
 public:
  explicit InterpreterTensors(abi::Context& context) : context_(context) {}

  std::string_view name(int32_t index) const override;
  ir::Shape shape(int32_t index) const override;
  void read_contents(int32_t index, ir::Tensor& tensor) const override;

  bool is_constant(int32_t index) const { return at(index).storage == abi::kStoredInModel; }

  /// Where the interpreter keeps the value during this run. An Error unless it is `size` bytes.
  uint8_t* bytes(int32_t index, size_t size) const;
  void resize(int32_t index, const ir::Shape& shape);

 private:
  abi::Tensor& at(int32_t index) const;

  abi::Context& context_;
};

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

/// A list that the interpreter may read, or take over.
std::unique_ptr<abi::Integers, Free> make_list(std::span<const int32_t> values);

template <typename T>
std::vector<T> copy_of(const abi::List<T>* list) {
  const std::span<const T> values = abi::values_of(list);
  return {values.begin(), values.end()};
}

}  // namespace npuforge::teflon
