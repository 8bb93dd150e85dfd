#include <fmt/format.h>

#include "apps/operator_table/limit_rows.h"
#include "apps/operator_table/table.h"
#include "targets/rockchip/compile/limits.h"
#include "targets/rockchip/compile/movement.h"

namespace npuforge {
namespace {

using ir::Function;
using rockchip::compile::Limits;

constexpr std::string_view kSection = R"(
## Layers on `rk3588`

A cell lists the limits within which the layer runs on the NPU. [rockchip.md](rockchip.md) says how.

| Layer | int8, uint8 | Floats, as FP16 |
|---|---|---|
{layers}| Any other | CPU | CPU |

## Limits of `rk3588`

| # | Limit | Way out |
|---|---|---|
{limits})";

/// What importers make of a layer, where it is quantised and where it is not.
struct Layer {
  std::string_view name;
  std::optional<ir::Operation> quantized;
  std::optional<ir::Operation> real = quantized;
};

std::vector<Layer> layers() {
  using ir::Elementwise;
  return {
      {"Convolution, depthwise convolution, fully connected", ir::Conv2d{}, ir::Convolution{}},
      {"Product of two matrices", ir::MatrixProduct{}},
      {"Attention", std::nullopt, ir::Attention{}},
      {"Add", ir::Add{}},
      {"Subtract", ir::Combine{}, Elementwise{Function::kSubtract}},
      {"Multiply", ir::Combine{}, Elementwise{Function::kMultiply}},
      {"Requantise", ir::Quantize{}, std::nullopt},
      {"ReLU, ReLU6, clamp", Elementwise{Function::kClamp}},
      {"Sigmoid", ir::Map{}, Elementwise{Function::kLogistic}},
      {"Swish", ir::Map{}, Elementwise{Function::kSwish}},
      {"Hard-swish", ir::Map{}, Elementwise{Function::kHardSwish}},
      {"Leaky ReLU", ir::Map{}, Elementwise{Function::kLeakyRelu}},
      {"GELU", ir::Map{}, Elementwise{Function::kGelu}},
      {"Any other function of one value", ir::Map{}, Elementwise{Function::kExp}},
      {"Average pooling", ir::AveragePool2d{}, ir::Pool2d{.average = true}},
      {"Mean, global average", ir::Mean{}},
      {"Max pooling", ir::Pool2d{}},
      {"Concatenation", ir::Concatenate{}},
      {"Slice, split", ir::Slice{}},
      {"Pad", ir::Pad{}},
      {"Resize", ir::Interpolate{}},
      {"Reshape", ir::Reshape{}},
  };
}

/// Limits are numbered within their table, after its letter.
struct Table {
  std::string_view letter;
  const Limits& limits;
};

const Table kInt8{"Q", rockchip::compile::int8_limits()};
const Table kFloat{"F", rockchip::compile::float_limits()};
const Table kMovement{"M", rockchip::compile::movement_limits()};

std::string cell(const std::optional<ir::Operation>& operation, const Table& arithmetic) {
  if (!operation) return "";
  const auto& [letter, limits] =
      rockchip::compile::is_movement(*operation) ? kMovement : arithmetic;
  const uint32_t kind = limits.kind_of(*operation);
  return kind == 0 ? "CPU" : limit_numbers(limits, kind, letter);
}

}  // namespace

std::string rockchip_section() {
  std::string layer_rows;
  for (const auto& [name, quantized, real] : layers())
    layer_rows +=
        fmt::format("| {} | {} | {} |\n", name, cell(quantized, kInt8), cell(real, kFloat));
  std::string rows;
  for (const auto& [letter, limits] : {kInt8, kFloat, kMovement})
    rows += limit_rows(limits, letter);
  return fmt::format(fmt::runtime(kSection), fmt::arg("layers", layer_rows),
                     fmt::arg("limits", rows));
}

}  // namespace npuforge
