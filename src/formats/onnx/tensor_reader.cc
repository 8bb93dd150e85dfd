#include "formats/onnx/tensor_reader.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace npuforge::onnx {
namespace {

using enum ElementType;

constexpr int32_t kUint4Code = 21;
constexpr int32_t kInt4Code = 22;

}  // namespace

base::SharedBytes unpack_four_bits(base::ByteView packed, size_t count, bool is_signed) {
  const int sign = is_signed ? 8 : 0;
  std::vector<uint8_t> values(count);
  for (size_t i = 0; i < count; ++i)
    values[i] = ((packed[i / 2] >> (i % 2 * 4) & 15) ^ sign) - sign;
  return base::SharedBytes(std::move(values));
}

ElementType element_type(int64_t code) {
  static const std::map<int64_t, ElementType> types{
      {1, kFloat32}, {2, kUint8},   {3, kInt8},     {4, kUint16},   {5, kInt16},
      {6, kInt32},   {7, kInt64},   {9, kBool},     {10, kFloat16}, {11, kFloat64},
      {12, kUint32}, {13, kUint64}, {16, kBfloat16}};
  static const std::map<int64_t, std::string_view> others{
      {8, "string"},       {14, "complex64"}, {15, "complex128"}, {17, "float8"},
      {18, "float8"},      {19, "float8"},    {20, "float8"},     {kUint4Code, "uint4"},
      {kInt4Code, "int4"}, {23, "float4"},    {24, "float8"},     {25, "uint2"},
      {26, "int2"},        {27, "float6"},    {28, "float6"}};
  if (types.contains(code)) return types.at(code);
  if (others.contains(code))
    base::reject("the element type {} is not supported here", others.at(code));
  base::reject("the element type {} is unknown", code);
}

ElementType computed_type(ElementType declared) {
  return numeric::is_float(declared) ? kFloat32 : declared;
}

TensorReader::TensorReader(Builder& builder, base::SharedBytes file, Origin origin)
    : builder_(builder), file_(std::move(file)), external_(std::move(origin)) {
  builder_.allow(file_.size());
}

base::SharedBytes TensorReader::contents(const StoredTensor& stored, size_t width, size_t size) {
  base::SharedBytes bytes;
  if (stored.is_external) {
    bytes = external_.read(stored, size);
    builder_.allow(file_.size() + external_.mapped_bytes());
  } else if (stored.raw) {
    bytes = file_.share(*stored.raw);
  } else {
    builder_.charge(stored.message.size() * width);
    bytes = base::SharedBytes(listed_values(stored, width, size));
  }
  if (bytes.size() != size)
    base::reject("its shape needs {} bytes, but its data has {}", size, bytes.size());
  return bytes;
}

Value TensorReader::read(const StoredTensor& stored) {
  ir::Tensor tensor{.name = printable_name(stored.name), .shape = bounded(stored.shape)};
  return base::within(fmt::format("tensor '{}'", tensor.name), [&] {
    const bool has_four_bits = stored.type == kUint4Code || stored.type == kInt4Code;
    tensor.type = !has_four_bits             ? element_type(stored.type)
                  : stored.type == kInt4Code ? kInt8
                                             : kUint8;
    if (std::ranges::count(tensor.shape, 0) == 0) {
      const size_t size = tensor.bytes();
      tensor.constant =
          contents(stored, size_of(tensor.type), has_four_bits ? (size + 1) / 2 : size);
      if (has_four_bits) {
        builder_.charge(size);
        tensor.constant = unpack_four_bits(tensor.constant.view(), size, tensor.type == kInt8);
      }
    }
    Value value = convert(builder_.constant(tensor), computed_type(tensor.type));
    value.name = tensor.name;
    value.has_four_bits = has_four_bits;
    return value;
  });
}

}  // namespace npuforge::onnx
