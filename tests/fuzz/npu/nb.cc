// A .nb file. Its last two bytes, unless they are 0, are the layers to start and to stop at.
#include "npuforge/nb.h"

#include <algorithm>

#include "fuzz/fuzzing.h"
#include "fuzz/npu/programs.h"
#include "targets/vivante/vendor/network.h"

namespace npuforge::fuzz {
namespace {

std::string layer_choice(uint8_t byte) { return byte == 0 ? "" : std::to_string(byte); }

/// A later start marks every byte that the jobs touch, which takes as long as running them.
bool has_small_memories(const vivante::nb::Network& network) {
  uint64_t largest = std::max({network.pool_bytes, network.axi_sram_bytes, network.sram_bytes});
  for (const auto* ports : {&network.inputs, &network.outputs}) {
    for (const ir::Tensor& port : *ports) largest = std::max(largest, port.bytes());
  }
  return largest <= kMostProgramBytes;
}

}  // namespace

void try_input(const base::SharedBytes& input) {
  const NbFile file = NbFile::parse(input.view(), "input.nb");
  accepts([&] { file.disassemble(); });
  const base::ByteView choices = input.view().last(2);
  const bool may_start_later = has_small_memories(vivante::nb::read_network(input));
  try_compiled(
      file.program({layer_choice(may_start_later ? choices[0] : 0), layer_choice(choices[1])}));
}

}  // namespace npuforge::fuzz
