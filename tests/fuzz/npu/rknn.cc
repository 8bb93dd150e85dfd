// A .rknn file. Its last byte, which no reader looks at, chooses the options.
#include "npuforge/rknn.h"

#include "fuzz/fuzzing.h"
#include "fuzz/npu/programs.h"

namespace npuforge::fuzz {

void try_input(const base::SharedBytes& input) {
  constexpr size_t kSizeAt = 16;
  constexpr size_t kHeaderBytes = 64;
  std::vector<uint8_t> bytes = base::values_of<uint8_t>(input.view());
  if (bytes.size() > kHeaderBytes)
    base::store<uint64_t>(&bytes[kSizeAt], bytes.size() - kHeaderBytes);

  const RknnFile file = RknnFile::parse(bytes, "input.rknn");
  const Program program =
      file.program({.core_mask = bytes.back() & 7U, .stored_types = (bytes.back() & 8) != 0});
  if ((bytes.back() & 16) != 0 && is_small(program)) {
    accepts([&] {
      const Program usual = file.program();
      if (is_small(usual)) program.diff(usual).text();
    });
  }
  try_compiled(program);
}

}  // namespace npuforge::fuzz
