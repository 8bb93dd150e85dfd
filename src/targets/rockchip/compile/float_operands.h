// What the limits and the lowering of float operators both read from a Graph.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/graph.h"

namespace npuforge::rockchip::compile {

/// Below it float16 loses precision, and a chip may lose the value.
constexpr float kLeastNormalHalf = 0x1p-14F;

/// The elements of a constant of any float type.
std::vector<float> floats_in(const ir::Tensor& constant);

/// The same as float16.
std::vector<uint16_t> halves_in(const ir::Tensor& constant);
std::vector<uint16_t> halves_of(std::span<const float> values);

/// How an operand of an element-wise operator varies over its output.
enum class Spread : uint8_t { kOneValue, kEveryChannel, kOther };
Spread spread_of(const ir::Tensor& operand);

/// An Add's or an Elementwise's operands that are no parameters.
size_t operand_count(const ir::Node& node);

/// The first of them that is no constant and has an element for each of the output's.
std::optional<size_t> main_operand(const ir::Node& node);

/// A convolution whose windows lie side by side, and further apart than the CNA can step. The host
/// gathers each into a pixel.
bool takes_patches(const ir::Node& node);

}  // namespace npuforge::rockchip::compile
