#include "apps/cli/output_files.h"

#include <fmt/core.h>

#include "base/file_names.h"
#include "formats/npy/npy.h"

namespace npuforge::cli {

std::optional<image::Format> image_format_of(const std::string& path) {
  if (base::has_ending(path, ".png")) return image::Format::kPng;
  if (base::has_ending(path, ".jpg") || base::has_ending(path, ".jpeg"))
    return image::Format::kJpeg;
  if (base::has_ending(path, ".bmp")) return image::Format::kBmp;
  return std::nullopt;
}

std::string array_path(const std::string& folder, size_t index) {
  return fmt::format("{}/out{}.npy", folder, index);
}

void add_array(base::Drafts& files, const std::string& path, const TensorInfo& tensor,
               base::ByteView bytes) {
  files.add(path,
            {base::bytes_of(npy::header(tensor.type, tensor.shape)), bytes.first(tensor.bytes())});
}

}  // namespace npuforge::cli
