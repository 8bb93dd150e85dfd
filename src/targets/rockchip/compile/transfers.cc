#include "targets/rockchip/compile/transfers.h"

#include <numeric>

#include "base/error.h"
#include "compiler/program_parts.h"
#include "targets/rockchip/compile/schedule.h"

namespace npuforge::rockchip::compile {
namespace {

ir::Blocking blocking_of(const Cube& cube) {
  if (cube.bytes() > ir::kMaxElements)
    base::reject("a tensor would take {} bytes on the NPU, more than 2^30", cube.bytes());
  return {{.channels = cube.channels,
           .rows = cube.height,
           .columns = cube.width,
           .block_channels = cube.packed ? cube.channels : atom_channels(cube.type),
           .row_bytes = static_cast<int32_t>(cube.row_pitch),
           .block_bytes = static_cast<int32_t>(cube.surface_pitch),
           .image_bytes = static_cast<int32_t>(cube.bytes())},
          true};
}

/// The same real values, in the type of the cube.
ir::Tensor twin_of(ir::Tensor tensor, const Cube& cube) {
  if (!tensor.quantization.per_tensor()) tensor.quantization = {};
  for (int32_t& zero_point : tensor.quantization.zero_points)
    zero_point = as_int8(tensor, zero_point);
  tensor.type = element_type(cube.type);
  tensor.name += fmt::format(" (as {})", name_of(tensor.type));
  tensor.constant = {};
  return tensor;
}

ir::Tensor blocks_of(const ir::Tensor& tensor, const Cube& cube) {
  ir::Tensor blocks = twin_of(tensor, cube);
  blocks.name = tensor.name + " (on the NPU)";
  blocks.shape = {static_cast<int32_t>(cube.bytes() / bytes_of(cube.type))};
  return blocks;
}

/// ToBlocks and FromBlocks convert between float32 and float16 themselves.
bool is_moved_as_it_is(const ir::Tensor& tensor, const Cube& cube) {
  return tensor.type == element_type(cube.type) ||
         (tensor.type == ElementType::kFloat32 && cube.type == Precision::kFloat16);
}

ir::Operation conversion_to(ElementType type) {
  return numeric::is_8_bit(type) ? compiler::change_of_sign(type) : ir::Cast{};
}

/// Between `tensor` and its twin, in either direction. A Quantize needs a scale, which plain bytes
/// lack.
ir::Operator conversion(const ir::Tensor& tensor, ir::TensorId from, ir::TensorId to,
                        ElementType type, Schedule& schedule) {
  if (!numeric::is_8_bit(type) || tensor.quantization.per_tensor())
    return {tensor.name, conversion_to(type), {from}, {to}};
  std::vector<uint8_t> flipped(256);
  std::iota(flipped.begin(), flipped.end(), uint8_t{0x80});
  const ir::TensorId table =
      schedule.add_tensor({tensor.name, type, {256}, {}, base::SharedBytes(std::move(flipped))});
  return {tensor.name, ir::Map{}, {from, table}, {to}};
}

}  // namespace

ElementType element_type(Precision type) {
  if (type == Precision::kInt8) return ElementType::kInt8;
  if (type == Precision::kInt32) return ElementType::kInt32;
  return type == Precision::kFloat16 ? ElementType::kFloat16 : ElementType::kFloat32;
}

Precision precision_of(const ir::Tensor& tensor) {
  return numeric::is_8_bit(tensor.type) ? Precision::kInt8 : Precision::kFloat16;
}

int32_t as_int8(const ir::Tensor& tensor, int32_t stored) {
  return tensor.type == ElementType::kUint8 ? stored - 128 : stored;
}

int32_t device_zero_point(const ir::Tensor& tensor) {
  return numeric::is_8_bit(tensor.type) ? as_int8(tensor, tensor.encoding().zero_point) : 0;
}

Cube cube_of(const ir::Tensor& tensor) {
  const ir::Shape& shape = tensor.shape;
  const int32_t channels = shape.empty() ? 1 : shape.back();
  const int32_t width = shape.size() < 3 ? 1 : shape[shape.size() - 2];
  return Cube::dense(precision_of(tensor),
                     static_cast<int32_t>(tensor.elements() / channels / width), width, channels);
}

std::vector<uint8_t> lay_out(const ir::Tensor& constant, const Cube& cube) {
  const size_t count = constant.elements();
  const ElementType type = element_type(cube.type);
  std::vector<uint8_t> dense = base::values_of<uint8_t>(constant.constant.view());
  if (constant.type == ElementType::kUint8) {
    for (uint8_t& value : dense) value ^= 0x80;
  } else if (constant.type != type) {
    std::vector<uint8_t> floats(count * sizeof(float));
    numeric::decode_to_float32(constant.encoding(), dense.data(), count, floats.data());
    dense.resize(count * size_of(type));
    numeric::encode_from_float32({type}, floats.data(), count, dense.data());
  }
  const kernels::BlockedLayout layout = blocking_of(cube).layout;
  std::vector<uint8_t> blocks(cube.bytes(), static_cast<uint8_t>(device_zero_point(constant)));
  kernels::to_blocks(layout, kernels::DenseOrder::kChannelsLast, size_of(type), dense.data(),
                     blocks.data());
  return blocks;
}

void Schedule::upload(ir::TensorId tensor, const Cube& cube) {
  const ir::Tensor source = program_.tensors[tensor];
  const ir::ToBlocks to_blocks{blocking_of(cube)};
  if (!is_moved_as_it_is(source, cube)) {
    const ir::TensorId twin = add_tensor(twin_of(source, cube));
    add_step_before_job(conversion(source, tensor, twin, element_type(cube.type), *this));
    tensor = twin;
  }
  add_step_before_job(
      {source.name, to_blocks, {tensor}, {add_tensor(blocks_of(source, cube), cube.address)}});
}

void Schedule::download(const Cube& cube, ir::TensorId tensor) {
  const ir::Tensor target = program_.tensors[tensor];
  const ir::FromBlocks from_blocks{blocking_of(cube), target.shape};
  const ir::TensorId blocks = add_tensor(blocks_of(target, cube), cube.address);
  const ir::TensorId dense =
      is_moved_as_it_is(target, cube) ? tensor : add_tensor(twin_of(target, cube));
  add_step_after_job({target.name, from_blocks, {blocks}, {dense}});
  if (dense != tensor) add_step_after_job(conversion(target, dense, tensor, target.type, *this));
}

}  // namespace npuforge::rockchip::compile
