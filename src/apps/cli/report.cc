#include "apps/cli/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace npuforge::cli {
namespace {

uint64_t memory_bytes(const Program& program, bool on_device) {
  uint64_t total = 0;
  for (const BufferInfo& buffer : program.buffers()) {
    if ((buffer.kind == BufferInfo::Kind::kDevice) == on_device) total += buffer.bytes;
  }
  return total;
}

/// Rounded down, so that 100% means all.
std::string npu_share(double share) {
  return fmt::format("{}% of the multiply-adds on the NPU", std::floor(share * 1000) / 10);
}

}  // namespace

const char* placement(const OperatorInfo& op) { return op.on_npu ? "npu" : "cpu"; }

std::string first_name(const std::string& name) {
  const size_t end = name.find(';');
  return end == std::string::npos ? name : name.substr(0, end) + ";...";
}

void print_json(const Json& json) {
  // Names in a model need not be valid UTF-8.
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

Json to_json(const TensorInfo& tensor) {
  return {{"name", tensor.name},
          {"type", name_of(tensor.type)},
          {"shape", tensor.shape},
          {"scale", tensor.scale},
          {"zero_point", tensor.zero_point}};
}

Json to_json(const std::vector<TensorInfo>& tensors) {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) list.push_back(to_json(tensor));
  return list;
}

Json to_json(const std::vector<OperatorInfo>& operators) {
  Json list = Json::array();
  for (const OperatorInfo& op : operators) {
    list.push_back({{"name", op.name},
                    {"type", op.type},
                    {"placement", placement(op)},
                    {"reason", op.reason},
                    {"multiply_adds", op.multiply_adds},
                    {"jobs", op.jobs},
                    {"weight_bytes", op.weight_bytes}});
  }
  return list;
}

Json to_json(const Program& program) {
  return {{"target", program.target()},
          {"npu_mac_share", program.npu_mac_share()},
          {"device_bytes", memory_bytes(program, true)},
          {"host_bytes", memory_bytes(program, false)},
          {"inputs", to_json(program.inputs())},
          {"outputs", to_json(program.outputs())},
          {"operators", to_json(program.operators())}};
}

Json to_json(const Session& session) {
  return {{"target", session.program().target()},
          {"device", session.device()},
          {"threads", session.threads()},
          {"npu_mac_share", session.program().npu_mac_share()}};
}

std::string describe(std::string_view role, size_t index, const TensorInfo& tensor) {
  std::string text =
      fmt::format("{} {} '{}': {}", role, index, tensor.name, tensor.type_and_shape());
  if (tensor.scale != 0)
    text += fmt::format(", scale {:.6g}, zero point {}", tensor.scale, tensor.zero_point);
  return text;
}

std::string describe(const Session& session) {
  const Program& program = session.program();
  return describe_run(program.target(), session.device(), program.npu_mac_share());
}

std::string describe_run(std::string_view target, std::string_view device, double npu_mac_share) {
  if (device == "cpu") return fmt::format("{} on this machine's processor", target);
  return fmt::format("{} on the {}, {}{}", target, device == "sim" ? "simulator" : "board",
                     npu_share(npu_mac_share),
                     npu_mac_share < 1 ? " (`npuforge compile` says why)" : "");
}

void print_tensors(std::string_view role, const std::vector<TensorInfo>& tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) fmt::print("{}\n", describe(role, i, tensors[i]));
}

void print_operators(const std::vector<OperatorInfo>& operators) {
  constexpr std::string_view kRow = "{:>4}  {:<{}}  {:<5}  {:>13}  {:>4}  {:>12}  {}\n";
  const size_t width = type_width(operators, &OperatorInfo::type);
  fmt::print(kRow, "#", "operator", width, "where", "multiply-adds", "jobs", "weight bytes",
             "name");
  for (size_t i = 0; i < operators.size(); ++i) {
    const OperatorInfo& op = operators[i];
    fmt::print(kRow, i, op.type, width, placement(op), op.multiply_adds, op.jobs, op.weight_bytes,
               op.name);
    if (!op.reason.empty()) fmt::print("        why: {}\n", op.reason);
  }
}

void print_program(const Program& program) {
  const std::vector<OperatorInfo> operators = program.operators();
  print_operators(operators);
  fmt::print("{}: {} of {} operators and {}; {} bytes of device memory, {} of host memory\n",
             program.target(), std::ranges::count(operators, true, &OperatorInfo::on_npu),
             operators.size(), npu_share(program.npu_mac_share()), memory_bytes(program, true),
             memory_bytes(program, false));
}

}  // namespace npuforge::cli
