// What several subcommands print, as text and as JSON.
#pragma once

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "npuforge/session.h"

namespace npuforge::cli {

using Json = nlohmann::ordered_json;

void print_json(const Json& json);

Json to_json(const TensorInfo& tensor);
Json to_json(const std::vector<TensorInfo>& tensors);
Json to_json(const std::vector<OperatorInfo>& operators);
/// Target, share of the NPU, inputs, outputs, memory and operators.
Json to_json(const Program& program);
/// Target, device, threads and share of the NPU.
Json to_json(const Session& session);

/// "input 0 'image': uint8[1,8,8,1], scale 0.00392, zero point 0"
std::string describe(std::string_view role, size_t index, const TensorInfo& tensor);
/// "a311d on the simulator, 100% of the multiply-adds on the NPU"
std::string describe(const Session& session);
std::string describe_run(std::string_view target, std::string_view device, double npu_mac_share);
/// TFLite's converter joins the names of all that it fused into a layer.
std::string first_name(const std::string& name);
/// "npu" or "cpu"
const char* placement(const OperatorInfo& op);

/// Of a table's column of operator types. A longer one than real models have pushes its own row
/// out.
template <typename Rows, typename TypeOf>
size_t type_width(const Rows& rows, TypeOf type_of) {
  size_t width = 17;
  for (const auto& row : rows) width = std::max(width, std::invoke(type_of, row).size());
  return std::min<size_t>(width, 40);
}

void print_tensors(std::string_view role, const std::vector<TensorInfo>& tensors);
void print_operators(const std::vector<OperatorInfo>& operators);
/// The operators and a summary of placement and memory.
void print_program(const Program& program);

}  // namespace npuforge::cli
