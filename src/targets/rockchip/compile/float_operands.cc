#include "targets/rockchip/compile/float_operands.h"

#include <algorithm>

#include "ir/general_layer.h"
#include "kernels/tiled_convolution.h"
#include "targets/rockchip/hw/registers.h"

namespace npuforge::rockchip::compile {
namespace {

/// Large weights would take most of a compilation if they were narrowed one by one.
std::vector<uint16_t> narrow(const uint8_t* floats, size_t count) {
  constexpr size_t kChunk = 1024;
  const kernels::FloatKernels& micro = kernels::float_kernels(kernels::default_instruction_set());
  std::vector<uint16_t> halves(base::round_up(count, kernels::kLanes));
  std::array<float, kChunk> aligned{};
  for (size_t first = 0; first < count; first += kChunk) {
    const size_t size = std::min(kChunk, count - first);
    std::memcpy(aligned.data(), floats + first * sizeof(float), size * sizeof(float));
    micro.narrow_to_halves(aligned.data(), kernels::kLanes, base::ceil_div(size, kernels::kLanes),
                           reinterpret_cast<uint8_t*>(&halves[first]));
  }
  halves.resize(count);
  return halves;
}

}  // namespace

std::vector<float> floats_in(const ir::Tensor& constant) {
  std::vector<float> values(constant.elements());
  numeric::decode_to_float32({constant.type}, constant.constant.data(), values.size(),
                             reinterpret_cast<uint8_t*>(values.data()));
  return values;
}

std::vector<uint16_t> halves_in(const ir::Tensor& constant) {
  if (constant.type != ElementType::kFloat32) return halves_of(floats_in(constant));
  return narrow(constant.constant.data(), constant.elements());
}

std::vector<uint16_t> halves_of(std::span<const float> values) {
  return narrow(base::bytes_of(values).data(), values.size());
}

Spread spread_of(const ir::Tensor& operand) {
  const int64_t count = operand.elements();
  if (count == 1) return Spread::kOneValue;
  return count == operand.shape.back() ? Spread::kEveryChannel : Spread::kOther;
}

size_t operand_count(const ir::Node& node) {
  const auto* elementwise = node.as<ir::Elementwise>();
  return elementwise ? ir::traits_of(elementwise->function).operands : 2;
}

std::optional<size_t> main_operand(const ir::Node& node) {
  for (size_t i = 0; i < operand_count(node); ++i) {
    if (!node.input(i).is_constant() && node.input(i).elements() == node.output().elements())
      return i;
  }
  return std::nullopt;
}

bool takes_patches(const ir::Node& node) {
  const std::optional<kernels::GeneralConvolution> layer = ir::general_layer_of(node);
  if (!layer || layer->form != kernels::GeneralConvolution::Form::kDense) return false;
  const auto is_tiled = [](const kernels::WindowAxis& axis) {
    return axis.stride == axis.taps && axis.dilation == 1 && axis.pad_before == 0 &&
           axis.output * axis.taps == axis.input;
  };
  return std::ranges::all_of(layer->axes, is_tiled) &&
         std::max(layer->axes[1].stride, layer->axes[2].stride) > cna::stride_x.highest();
}

}  // namespace npuforge::rockchip::compile
