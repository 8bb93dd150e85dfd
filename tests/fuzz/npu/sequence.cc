// As parts: a .seq or a transaction, its side JSON, and then what --set and --type would be given.
#include "targets/xdna/vendor/sequence.h"

#include "fuzz/fuzzing.h"
#include "fuzz/npu/parts.h"
#include "targets/xdna/sim/host_traffic.h"
#include "targets/xdna/vendor/parameters.h"

namespace npuforge::fuzz {

void try_input(const base::SharedBytes& input) {
  using namespace xdna;
  const std::vector<std::vector<uint8_t>> parts = split_parts(input.view(), 2);
  std::optional<Metadata> metadata;
  if (!parts[1].empty()) {
    metadata = read_metadata(base::text_of(parts[1]));
    write_metadata(*metadata);
  }

  is_sequence(parts[0]);
  const Words words = read_sequence_words(parts[0]);
  const CommandList commands = decode_sequence(words);
  for (const Command& command : commands) to_string(command.operation);
  accepts([&] { host_traffic(commands, 2); });

  PatchableSequence sequence =
      metadata ? PatchableSequence(words, *metadata) : PatchableSequence(words);
  for (const std::vector<uint8_t>& assignment : std::span(parts).subspan(2)) {
    accepts([&] { sequence.assign_type(base::text_of(assignment)); });
    accepts([&] { sequence.assign(base::text_of(assignment)); });
  }
  format_sequence_words(sequence.words());
}

}  // namespace npuforge::fuzz
