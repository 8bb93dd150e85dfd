#include "apps/teflon/interpreter_tensors.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace npuforge::teflon {
namespace {

ElementType element_type(int32_t code) {
  using enum ElementType;
  static const std::map<int32_t, ElementType> types{
      {1, kFloat32}, {2, kInt32},    {3, kUint8},    {4, kInt64},   {6, kBool},    {7, kInt16},
      {9, kInt8},    {10, kFloat16}, {11, kFloat64}, {13, kUint64}, {16, kUint32}, {17, kUint16}};
  const auto found = types.find(code);
  if (found == types.end()) base::reject("the element type TfLiteType {} is not supported", code);
  return found->second;
}

ir::Quantization quantization_of(const abi::Tensor& tensor) {
  const auto [kind, details] = tensor.quantization;
  if (kind == abi::QuantizationKind::kNone || !details) return {};
  if (kind != abi::QuantizationKind::kAffine) base::reject("block quantisation is not supported");
  const auto& affine = *static_cast<const abi::AffineQuantization*>(details);
  return {copy_of(affine.scales), copy_of(affine.zero_points), affine.axis};
}

}  // namespace

abi::Tensor& InterpreterTensors::at(int32_t index) const {
  if (index < 0 || static_cast<size_t>(index) >= context_.tensor_count) {
    base::reject("there is no tensor {}: the interpreter has {}", index, context_.tensor_count);
  }
  return context_.tensors[index];
}

std::string_view InterpreterTensors::name(int32_t index) const {
  const char* text = at(index).name;
  return text ? text : "";
}

ir::Shape InterpreterTensors::shape(int32_t index) const { return copy_of(at(index).shape); }

void InterpreterTensors::read_contents(int32_t index, ir::Tensor& tensor) const {
  const abi::Tensor& source = at(index);
  if (source.sparsity || source.is_variable || (is_constant(index) && !source.data)) {
    base::reject("sparse, variable and external tensors are not supported");
  }
  tensor.type = element_type(source.type);
  tensor.quantization = quantization_of(source);
  if (is_constant(index)) tensor.constant = {nullptr, {source.data, source.bytes}};
}

uint8_t* InterpreterTensors::bytes(int32_t index, size_t size) const {
  const abi::Tensor& tensor = at(index);
  if (!tensor.data || tensor.bytes != size) {
    base::fail("tensor {} should have {} bytes, but has {}; allocate the tensors again", index,
               size, tensor.data ? tensor.bytes : 0);
  }
  return tensor.data;
}

void InterpreterTensors::resize(int32_t index, const ir::Shape& shape) {
  abi::Tensor& tensor = at(index);
  if (context_.resize_tensor(&context_, &tensor, make_list(shape).release()) != abi::Status::kOk) {
    base::fail("the interpreter cannot resize tensor {} to {}", index, ir::to_string(shape));
  }
}

std::unique_ptr<abi::Integers, Free> make_list(std::span<const int32_t> values) {
  auto* words = static_cast<int32_t*>(std::malloc(sizeof(abi::Integers) + values.size_bytes()));
  if (!words) throw std::bad_alloc();
  words[0] = static_cast<int32_t>(values.size());
  std::ranges::copy(values, words + 1);
  return std::unique_ptr<abi::Integers, Free>(reinterpret_cast<abi::Integers*>(words));
}

}  // namespace npuforge::teflon
