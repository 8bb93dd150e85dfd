#include "recorded_case.h"

#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "base/file.h"
#include "networks.h"
#include "rig.h"
#include "targets/vivante/sim/simulator.h"

namespace npuforge::vivante {
namespace {

using Json = nlohmann::json;

std::vector<uint8_t> read(const std::string& path) {
  return base::values_of<uint8_t>(base::map_file(path).view());
}

ir::Tensor tensor_of(const Json& json) {
  return {.type = numeric::element_type_named(json["type"].get<std::string>()).value(),
          .shape = json["shape"].get<ir::Shape>(),
          .quantization = {{json["scale"].get<float>()}, {json["zero_point"].get<int32_t>()}}};
}

double (*function_of(const Json& json))(double) {
  if (json["op"] == "abs") return [](double x) { return std::abs(x); };
  if (json["op"] == "logistic") return [](double x) { return 1 / (1 + std::exp(-x)); };
  return nullptr;
}

ir::Graph graph_of(const Json& json, const std::string& folder) {
  if (const auto function = function_of(json)) {
    const ir::Tensor input = tensor_of(json["inputs"][0]);
    const ir::Tensor output = tensor_of(json["output"]);
    return {{input, table_of(function, input, output), output},
            {{"", ir::Map{}, {0, 1}, {2}}},
            {0},
            {2}};
  }
  test::Random unused(0);
  test::GraphBuilder builder(unused);
  std::vector<ir::TensorId> inputs;
  for (const Json& input : json["inputs"]) {
    builder[inputs.emplace_back(builder.input({1}))] = tensor_of(input);
  }
  ir::Operation operation = ir::Add{};
  if (json["op"] == "pad") {
    const auto amounts = json["pad_top_bottom_left_right"].get<std::vector<int32_t>>();
    operation = ir::Pad{{0, amounts[0], amounts[2], 0}, {0, amounts[1], amounts[3], 0}};
  } else if (json["op"] != "add") {
    ir::Tensor weights = tensor_of(json["weights"]);
    weights.constant = base::map_file(folder + "/weights.bin");
    if (json["op"] == "fully_connected") {
      weights.shape = {weights.shape[2], weights.shape[3]};
      operation = ir::FullyConnected{};
    } else {
      const int stride = json["stride"];
      const ir::Sliding sliding = test::sliding_over(
          builder[inputs[0]].shape, {.kernel = {weights.shape[1], weights.shape[2]},
                                     .stride = {stride, stride},
                                     .same = json["padding"] == "same"});
      operation = json["op"] == "conv2d" ? ir::Operation(ir::Conv2d{sliding})
                                         : ir::DepthwiseConv2d{sliding};
    }
    inputs.push_back(builder.tensor(weights));
    inputs.push_back(builder.tensor({.type = ElementType::kInt32,
                                     .shape = {json["output"]["shape"][3].get<int32_t>()},
                                     .constant = base::map_file(folder + "/bias.bin")}));
  }
  const tflite::RealRange activation =
      json.value("relu", false) ? test::kRelu : tflite::RealRange{};
  return builder.finish({builder.append(operation, inputs, tensor_of(json["output"]), activation)});
}

RecordedCase load(const std::filesystem::path& folder) {
  const Json json = Json::parse(read(folder / "case.json"));
  RecordedCase recorded{.name = folder.filename(),
                        .chip = find_chip(json["chip"].get<std::string>()),
                        .graph = graph_of(json, folder),
                        .commands = read(folder / "cmd.bin"),
                        .output_address = json["output"]["address"]};
  for (const Json& input : json["inputs"]) recorded.input_addresses.push_back(input["address"]);
  for (const Json& buffer : json["tensor_buffers"]) {
    recorded.tensor_buffers.push_back(
        {buffer["address"], std::vector<uint8_t>(buffer["size"].get<size_t>())});
  }
  for (const Json& job : json["jobs"]) {
    for (const Json& buffer : job["buffers"]) {
      const std::filesystem::path file = folder / buffer["file"].get<std::string>();
      std::vector<uint8_t> bytes = read(file);
      bytes.resize(buffer["size"].get<size_t>());
      recorded.job_buffers[file.stem()] = {buffer["address"], std::move(bytes)};
    }
  }
  return recorded;
}

void flip_if_signed(std::span<uint8_t> bytes, ElementType type) {
  for (uint8_t& byte : bytes) byte ^= type == ElementType::kInt8 ? 0x80 : 0;
}

}  // namespace

std::vector<RecordedCase> RecordedCase::load_all(const std::string& folder,
                                                 const std::string& prefix) {
  const std::set<std::filesystem::path> paths(
      std::filesystem::directory_iterator(test::shared_path("vivante/mesa/" + folder)), {});
  std::vector<RecordedCase> cases;
  for (const std::filesystem::path& path : paths) {
    if (path.filename().string().starts_with(prefix)) cases.push_back(load(path));
  }
  return cases;
}

std::vector<uint8_t> RecordedCase::simulate(const test::Tensors& inputs) const {
  std::vector<Buffer> buffers = tensor_buffers;
  for (const auto& [file, buffer] : job_buffers) buffers.push_back(buffer);
  std::vector<uint64_t> writes(buffers.size());
  std::vector<runtime::Region> regions;
  for (size_t i = 0; i < buffers.size(); ++i) {
    regions.push_back(
        {buffers[i].address, buffers[i].bytes, i < tensor_buffers.size(), &writes[i]});
  }
  const runtime::SimulatedMemory memory(regions);
  const auto bytes_at = [&](uint64_t address, size_t size) {
    return memory.readable(address, size, "a tensor").from(address).first(size);
  };

  const ir::Tensor& output = graph.tensors[graph.outputs[0]];
  for (size_t i = 0; i < inputs.size(); ++i) {
    const base::ByteSpan place = bytes_at(input_addresses[i], inputs[i].size());
    std::ranges::copy(inputs[i], place.begin());
    flip_if_signed(place, output.type);
  }
  kernels::Workspace workspace(1);
  vivante::simulate(*chip, commands, memory, workspace)->execute();
  std::vector<uint8_t> result = base::values_of<uint8_t>(bytes_at(output_address, output.bytes()));
  flip_if_signed(result, output.type);
  return result;
}

std::vector<uint8_t> RecordedCase::compute_exactly(const test::Tensors& inputs) const {
  // The reference's sums are exact, so only its rounding needs replacing.
  ir::Graph exact = graph;
  const ir::Node node(graph.tensors, graph.operators[0]);
  const auto rescale = [](double factor) {
    return numeric::Rescale::from_factor(factor, numeric::Rounding::kFloat64);
  };
  const double output_scale = node.output().scale();
  const auto round_once = [&]<typename Kind>(Kind& kind) {
    if constexpr (std::is_same_v<Kind, ir::Add>) {
      kind.input_rescales = {rescale(node.input(0).scale() / output_scale),
                             rescale(node.input(1).scale() / output_scale)};
      kind.epilogue.rescales = {rescale(std::ldexp(1, -kind.headroom_bits))};
    } else if constexpr (requires { kind.epilogue; }) {
      kind.epilogue.rescales = {
          rescale(double{node.input(0).scale()} * node.input(1).scale() / output_scale)};
    }
  };
  std::visit(round_once, exact.operators[0].operation);
  return test::run_reference(exact, inputs)[0];
}

}  // namespace npuforge::vivante
