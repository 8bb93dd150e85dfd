#include "fuzz/fuzzing.h"

#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/file.h"

namespace npuforge::fuzz {
namespace {

struct ScratchFolder {
  ScratchFolder() { base::make_folder(path); }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / fmt::format("npuforge-fuzz-{}", getpid());
};

}  // namespace

bool accepts(const std::function<void()>& stage) {
  try {
    stage();
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string scratch_file(const std::string& name, base::ByteView contents) {
  static const ScratchFolder folder;
  const std::string path = folder.path / name;
  base::write_file_without_waiting(path, {contents});
  return path;
}

}  // namespace npuforge::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace npuforge;
  fuzz::accepts([&] { fuzz::try_input(base::SharedBytes::copy_of({data, size})); });
  return 0;
}
