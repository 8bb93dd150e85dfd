#include "apps/operator_table/table.h"

#include <fmt/format.h>

#include <map>
#include <sstream>
#include <utility>

#include "apps/operator_table/limit_rows.h"
#include "formats/tflite/operator_readers.h"
#include "targets/vivante/compile/limits.h"

namespace npuforge {
namespace {

constexpr std::string_view kPage = R"(# Operators by target

`./dev build operators_md` writes this page from the compilers' own checks, and a test fails when it is stale.

| Operator | `reference`, `cpu` | {chips} |
|---|---|---|
{operators}| Any other that npuforge reads | yes | CPU |

What an NPU cannot run goes to the CPU, and `npuforge compile` prints the reason and the offending value.
Layers without multiply-adds also stay there if no neighbour is on the NPU, since moving them would cost
more than it saves. Except for ADD, SUB and PAD, they also stay if their inputs are there. ONNX and TOSA operators go
where their counterparts do. [tflite.md](tflite.md) has the types and options of each operator. `rk3588` has
[a table of its own](#layers-on-rk3588).

## Limits of {chips}

| # | Limit | Way out |
|---|---|---|
{limits})";

/// The kinds whose limits each operator must keep to, by its name; 0 for one without NPU jobs.
using Support = std::map<std::string, uint32_t>;

template <size_t... Index>
std::vector<ir::Operation> every_operation(std::index_sequence<Index...> /*kinds*/) {
  return {ir::Operation(std::in_place_index<Index>)...};
}

/// What the 8-bit forms of operators are read as, where that has another name.
std::vector<std::pair<std::string, ir::Operation>> renamed_operators() {
  return {
      {"ABS EXP GELU HARD_SWISH LEAKY_RELU LOG LOGISTIC NEG RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 "
       "RSQRT SQRT TANH",
       ir::Map{}},
      {"EXPAND_DIMS SQUEEZE", ir::Reshape{}},
      {"MAX_POOL_2D", ir::Pool2d{}},
      {"PACK", ir::Concatenate{}},
      {"SPLIT SPLIT_V STRIDED_SLICE UNPACK", ir::Slice{}},
      {"SUB", ir::Add{}}};
}

/// A row for each operator that has a TFLite reader.
Support find_support() {
  Support support;
  std::istringstream names(tflite::supported_operators());
  for (std::string name; std::getline(names >> std::ws, name, ',');) support[name] = 0;
  for (const ir::Operation& operation :
       every_operation(std::make_index_sequence<std::variant_size_v<ir::Operation>>())) {
    const auto row = support.find(std::string(ir::name_of(operation)));
    if (row != support.end()) row->second = vivante::limited_as(operation);
  }
  for (const auto& [list, operation] : renamed_operators()) {
    std::istringstream words(list);
    for (std::string name; words >> name;) support.at(name) = vivante::limited_as(operation);
  }
  return support;
}

std::string operator_rows() {
  std::string rows;
  for (const auto& [name, kinds] : find_support()) {
    const std::string cell =
        kinds == 0 ? "CPU" : "NPU, within limits " + limit_numbers(vivante::limits(), kinds);
    rows += fmt::format("| {} | yes | {} |\n", name, cell);
  }
  return rows;
}

}  // namespace

std::string operator_table() {
  std::vector<std::string> chips;
  for (const vivante::Chip& chip : vivante::chips())
    chips.push_back(fmt::format("`{}`", chip.target));
  return fmt::format(fmt::runtime(kPage), fmt::arg("chips", fmt::to_string(fmt::join(chips, ", "))),
                     fmt::arg("operators", operator_rows()),
                     fmt::arg("limits", limit_rows(vivante::limits()))) +
         rockchip_section();
}

}  // namespace npuforge
