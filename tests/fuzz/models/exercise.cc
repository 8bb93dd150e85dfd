#include "fuzz/models/exercise.h"

#include <algorithm>
#include <map>

#include "api/convert/exporter.h"
#include "formats/tosa/writer.h"
#include "fuzz/fuzzing.h"
#include "ir/weighted_layer.h"
#include "npuforge/session.h"
#include "runtime/program.h"

namespace npuforge::fuzz {
namespace {

constexpr double kMostBytes = 1 << 20;
/// In multiply-adds and elements.
constexpr double kMostWork = 1 << 18;
constexpr int32_t kMostIterations = 8;

double work_of(const ir::Node& node) {
  if (node.op().outputs.empty()) return 0;
  const auto inputs = static_cast<double>(node.input().elements());
  const auto outputs = static_cast<double>(node.output().elements());
  const auto pooling = [&](const auto& pool) {
    return outputs * std::min(inputs, static_cast<double>(pool.size[0]) * pool.size[1]);
  };
  if (const auto* pool = node.as<ir::Pool2d>()) return pooling(*pool);
  if (const auto* pool = node.as<ir::AveragePool2d>()) return pooling(*pool);
  if (node.is_one_of<ir::Fourier, ir::DetectBoxes>()) return inputs * outputs;
  return inputs + outputs + static_cast<double>(ir::multiply_adds(node));
}

bool is_small(const runtime::Program& program) {
  double bytes = 0;
  for (const runtime::Buffer& buffer : program.buffers) bytes += static_cast<double>(buffer.size);
  double work = 0;
  for (const runtime::SourceOperator& op : program.operators)
    work += op.on_npu ? static_cast<double>(op.multiply_adds) : 0;
  for (const runtime::Step& step : program.steps) {
    if (const auto* op = std::get_if<ir::Operator>(&step.work))
      work += work_of({program.tensors, *op});
  }
  return bytes <= kMostBytes && work <= kMostWork;
}

void shorten_loops(runtime::Program& program) {
  for (runtime::Step& step : program.steps) {
    auto* op = std::get_if<ir::Operator>(&step.work);
    if (auto* jump = op ? std::get_if<ir::Jump>(&op->operation) : nullptr)
      jump->max_iterations = std::min(jump->max_iterations, kMostIterations);
  }
}

/// AddressSanitizer sees a kernel leave its buffer, but not its place in an arena.
void give_tensors_own_buffers(runtime::Program& program) {
  std::map<std::array<uint64_t, 3>, runtime::BufferId> moved;
  for (size_t id = 0; id < program.tensors.size(); ++id) {
    std::optional<runtime::Location>& location = program.locations[id];
    if (!location || program.buffers[location->buffer].memory != runtime::Memory::kHost) continue;
    const uint64_t bytes = program.tensors[id].bytes();
    const auto [place, is_new] =
        moved.try_emplace({location->buffer, location->offset, bytes}, program.buffers.size());
    if (is_new) program.buffers.push_back({.size = bytes});
    location = {place->second};
  }
}

/// Any bytes; small indices and subnormal floats; or the ends of the integer types.
void fill(base::ByteSpan bytes, size_t element_size, Choices& choices) {
  const size_t kind = choices.below(3);
  for (size_t start = 0; start < bytes.size(); start += element_size) {
    const base::ByteSpan element = bytes.subspan(start, element_size);
    if (kind == 0) {
      for (uint8_t& byte : element) byte = choices.below(256);
    } else if (kind == 1) {
      element.front() = choices.below(2);
    } else {
      std::ranges::fill(element, choices.one_in(2) ? 0xFF : 0);
      element.back() ^= choices.one_in(2) ? 0x80 : 0;
    }
  }
}

void run(const Program& program, Choices& choices) {
  auto data = std::make_shared<runtime::Program>(program.data());
  shorten_loops(*data);
  if (!choices.one_in(4)) give_tensors_own_buffers(*data);
  Session session(Program(data), {.device = DeviceChoice::kSimulator, .threads = 1});
  for (size_t i = 0; i < data->inputs.size(); ++i)
    fill(session.input(i), size_of(data->tensors[data->inputs[i]].type), choices);
  session.run();
}

}  // namespace

void exercise(const Model& model, Choices& choices) {
  model.inputs();
  model.outputs();
  if (model.format() != "tosa" && choices.one_in(8)) {
    tosa::write_module(convert::export_graph(model.graph()));
    return;
  }
  // The Vivante chips share most of their code, and so one of four turns.
  static const std::vector<std::string> all = targets();
  const std::array<std::string, 4> families{all[0], all[1], all[2 + choices.below(all.size() - 3)],
                                            all.back()};
  CompileOptions options{.target = choices.one_of(families), .keep_tensors = choices.one_in(8)};
  if (options.target == all.back()) options.cores += static_cast<int32_t>(choices.below(3));
  exercise(model.compile(options), choices);
}

void exercise(const Program& program, Choices& choices) {
  program.inputs();
  program.outputs();
  program.operators();
  program.npu_mac_share();
  if (!is_small(program.data())) return;
  if (choices.one_in(8)) {
    accepts([&] {
      program.buffers();
      program.disassemble();
    });
  }
  run(program, choices);
}

}  // namespace npuforge::fuzz
