#include "fuzz/npu/programs.h"

#include <algorithm>
#include <numeric>
#include <random>

#include "fuzz/fuzzing.h"
#include "fuzz/npu/parts.h"
#include "npuforge/session.h"
#include "runtime/program.h"

namespace npuforge::fuzz {
namespace {

constexpr uint64_t kMostMultiplyAdds = 1 << 22;
constexpr uint16_t kWritable = 0x8000;

void fill_with_noise(base::ByteSpan bytes) {
  static const std::vector<uint8_t> noise = [] {
    std::vector<uint8_t> values(kMostProgramBytes);
    std::ranges::generate(values, std::minstd_rand());
    return values;
  }();
  std::copy_n(noise.begin(), bytes.size(), bytes.begin());
}

}  // namespace

bool is_small(const Program& program) {
  uint64_t bytes = 0;
  for (const runtime::Buffer& buffer : program.data().buffers) bytes += buffer.size;
  return bytes <= kMostProgramBytes;
}

void try_compiled(const Program& program, bool disassembles) {
  if (!is_small(program)) return;
  if (disassembles) accepts([&] { program.disassemble(); });
  if (std::ranges::any_of(program.operators(), [](const OperatorInfo& op) {
        return op.multiply_adds > kMostMultiplyAdds;
      })) {
    return;
  }
  SessionOptions options{.device = DeviceChoice::kSimulator, .threads = 1};
  options.custom_operators["Custom"] = [](const CustomCall& call) {
    for (const CustomCall::Operand& output : call.outputs) std::ranges::fill(output.values, 1);
  };
  Session session(program, options);
  for (size_t index = 0; index < program.data().inputs.size(); ++index)
    fill_with_noise(session.input(index));
  // The second run finds what the first has decoded, and what it has overwritten.
  session.run();
  session.run();
}

void try_streams(std::string_view target, base::ByteView input) {
  auto program = std::make_shared<runtime::Program>(runtime::Program{std::string(target)});
  runtime::DeviceJob job;
  std::vector<runtime::BufferId> streams;
  for (const std::vector<uint8_t>& part : split_parts(input)) {
    base::ByteReader reader(part);
    const auto word = reader.read<uint16_t>("a part's size");
    const size_t size = word == 0 ? reader.remaining() : word % kWritable;
    std::vector<uint8_t> contents(size);
    if (word != 0) fill_with_noise(contents);
    std::ranges::copy(reader.take(std::min(size, reader.remaining()), "a part"), contents.begin());

    std::vector<runtime::BufferId>& list =
        word == 0 ? streams : (word < kWritable ? job.reads : job.writes);
    list.push_back(add_buffer(*program, "buffer",
                              word == 0 ? runtime::Memory::kHost : runtime::Memory::kDevice,
                              base::SharedBytes(std::move(contents))));
  }
  for (const runtime::BufferId stream : streams) {
    job.commands = stream;
    program->steps.push_back({job});
  }
  runtime::verify(*program);
  // The text takes longer than the run, so one input in four gets it.
  try_compiled(Program(program), std::accumulate(input.begin(), input.end(), 0U) % 4 == 0);
}

}  // namespace npuforge::fuzz
