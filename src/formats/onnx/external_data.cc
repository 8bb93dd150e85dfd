#include "formats/onnx/external_data.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/arithmetic.h"
#include "base/download.h"
#include "base/error.h"
#include "base/file.h"

namespace npuforge::onnx {
namespace {

namespace fs = std::filesystem;

uint64_t number_in(std::string_view text, uint64_t otherwise) {
  if (text.empty()) return otherwise;
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    base::reject("'{}' is no offset or length of external data", printable_name(text));
  return value;
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

std::string ExternalData::resolve(std::string_view location) const {
  const std::string name = printable_name(location);
  if (origin_.path.empty())
    base::reject("its data is in the file '{}', so the model must be loaded by its path", name);
  if (location.empty() || location.find('\0') != std::string_view::npos)
    base::reject("'{}' is no name of an external data file", name);
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.is_absolute() || *relative.begin() == "..")
    base::reject("its external data '{}' lies outside the model's folder; move it there", name);

  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(origin_.path, error).parent_path(), error);
  const fs::path real = fs::canonical(folder / relative, error);
  if (error) {
    base::reject("cannot open its external data file '{}': {}; put it beside the model", name,
                 error.message());
  }
  // A Hugging Face cache holds the model and its data as links into one folder.
  if (!is_inside(real, folder) &&
      real.parent_path() != fs::canonical(origin_.path, error).parent_path()) {
    base::reject(
        "its external data '{}' is a link that leads outside the model's folder; copy the "
        "file there",
        name);
  }
  return real;
}

base::SharedBytes ExternalData::read(const StoredTensor& tensor, size_t size) {
  const std::string path = resolve(tensor.location);
  if (!files_.contains(path)) {
    const base::SharedBytes mapped = base::map_file(path);
    base::within(path, [&] { base::refuse_failed_download(mapped.view()); });
    files_[path] = origin_.copies ? base::SharedBytes::copy_of(mapped.view()) : mapped;
    mapped_bytes_ += mapped.size();
  }
  const base::SharedBytes& file = files_[path];
  const uint64_t offset = number_in(tensor.offset, 0);
  if (const uint64_t length = number_in(tensor.length, size); length != size)
    base::reject("its shape needs {} bytes, but its external data has {}", size, length);
  if (!base::fits(offset, size, file.size())) {
    base::reject("its external data file '{}' is truncated: {} bytes at offset {} lie past its {}",
                 printable_name(tensor.location), size, offset, file.size());
  }
  return file.share(file.view().subspan(offset, size));
}

}  // namespace npuforge::onnx
