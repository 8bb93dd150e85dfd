// An application's files, as parts: the xclbin (or a bare PDI or CDO), the .seq, the side JSON.
#include <filesystem>

#include "api/dataflow/application.h"
#include "fuzz/fuzzing.h"
#include "fuzz/npu/applications.h"
#include "fuzz/npu/parts.h"
#include "npuforge/xdna_files.h"
#include "targets/xdna/driver/command_packet.h"

namespace npuforge::fuzz {

void try_input(const base::SharedBytes& input) {
  std::vector<std::vector<uint8_t>> parts = split_parts(input.view(), 3);
  constexpr size_t kLengthAt = 0x130;
  if (xdna::is_xclbin(parts[0]) && parts[0].size() >= kLengthAt + sizeof(uint64_t))
    base::store<uint64_t>(&parts[0][kLengthAt], parts[0].size());
  reseal(parts[0]);
  const std::string path = scratch_file("app.xclbin", parts[0]);
  scratch_file("app.seq", parts[1]);
  const std::string json = scratch_file("app.json", parts[2]);
  if (parts[2].empty()) std::filesystem::remove(json);

  inspect_xdna_file(path);
  accepts([&] { disassemble_xdna_file(path); });
  const api::Application application = api::load_application(path, {});
  const xdna::Words& words = application.sequence.words();
  accepts([&] {
    xdna::make_packet(application.overlay, words, 0,
                      std::vector<uint64_t>(application.arguments.size()));
  });
  const xdna::CoreBinding binding = application.binding.value_or(xdna::CoreBinding{});
  xdna::write_binding(binding);
  try_application(application.configuration, application.overlay.columns, binding,
                  xdna::decode_sequence(words));
}

}  // namespace npuforge::fuzz
