// As parts: the commands of a CDO, a .seq or a transaction in binary, and a core binding.
#include "fuzz/fuzzing.h"
#include "fuzz/npu/applications.h"
#include "fuzz/npu/parts.h"
#include "targets/xdna/vendor/cdo.h"
#include "targets/xdna/vendor/sequence.h"

namespace npuforge::fuzz {

void try_input(const base::SharedBytes& input) {
  using namespace xdna;
  constexpr int kUsedColumns = 2;
  const std::vector<std::vector<uint8_t>> parts = split_parts(input.view(), 3);
  const Opaque body{.words = base::values_of<uint32_t>(parts[0])};
  const Configuration configuration = read_cdo(write_cdo({{body}}));
  const CommandList commands = decode_sequence(base::values_of<uint32_t>(parts[1]));
  for (const CommandList* list : {&configuration, &commands}) {
    for (const Command& command : *list) to_string(command.operation);
  }
  try_application(configuration, kUsedColumns, read_binding(base::text_of(parts[2])), commands);
}

}  // namespace npuforge::fuzz
