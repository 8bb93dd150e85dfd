// Jobs and device memory of the RK3588.
#include <random>

#include "fuzz/fuzzing.h"
#include "fuzz/npu/programs.h"
#include "targets/rockchip/hw/job.h"
#include "targets/rockchip/hw/registers.h"

namespace npuforge::fuzz {
namespace {

using rockchip::Command;

/// The offsets of all that looks like a command for a known register.
std::vector<size_t> find_commands(base::ByteView bytes) {
  std::vector<size_t> offsets;
  for (size_t at = 0; at + Command::kBytes <= bytes.size(); ++at) {
    if (bytes[at + 6] != 1) continue;  // the low byte of every unit's target
    const Command command = Command::decode(base::load<uint64_t>(&bytes[at]));
    if (rockchip::register_at(command.offset) &&
        rockchip::unit_at(command.offset)->target == command.target) {
      offsets.push_back(at);
    }
  }
  return offsets;
}

void change_a_field(uint8_t* site, std::minstd_rand& random) {
  Command command = Command::decode(base::load<uint64_t>(site));
  const std::span<const rockchip::Field> fields = rockchip::fields_of(command.offset);
  const rockchip::Field& field = fields[random() % fields.size()];
  const uint32_t old = field.bits(command.value);
  const auto any = static_cast<uint32_t>(random());
  const uint32_t choices[] = {0,       ~0U,     old + 1,  old - 1, old + 16,
                              old * 2, old / 2, any % 16, any,     1U << any % field.width()};
  const uint32_t bits = choices[random() % std::size(choices)] << field.low;
  command.value = (command.value & ~field.mask()) | (bits & field.mask());
  base::store(site, command.encode());
}

}  // namespace

void try_input(const base::SharedBytes& input) { try_streams(rockchip::kTarget, input.view()); }

}  // namespace npuforge::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chooses the names.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

/// Most changes of a byte make an unknown register or bit, so most mutations here change fields.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  using namespace npuforge::fuzz;
  std::minstd_rand random(seed);
  const std::vector<size_t> commands = find_commands({data, size});
  if (commands.empty() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  change_a_field(data + commands[random() % commands.size()], random);
  return size;
}
// NOLINTEND(readability-identifier-naming)
