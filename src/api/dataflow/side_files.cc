#include "api/dataflow/side_files.h"

#include <filesystem>

#include "base/download.h"
#include "base/error.h"
#include "base/file_names.h"

namespace npuforge::api {

std::string side_file(const std::string& path, const char* extension) {
  const std::string side = base::beside(path, extension);
  std::error_code ignored;
  return std::filesystem::exists(side, ignored) ? side : "";
}

xdna::Words load_sequence_words(const std::string& path) {
  const base::SharedBytes file = base::map_download(path);
  return base::within(path, [&] { return xdna::read_sequence_words(file.view()); });
}

SideJson load_side_json(const std::string& path) {
  const base::SharedBytes file = base::map_text_download(path);
  const std::string_view text = base::text_of(file.view());
  xdna::Metadata metadata = base::within(path, [&] { return xdna::read_metadata(text); });
  return {std::string(text), std::move(metadata)};
}

}  // namespace npuforge::api
