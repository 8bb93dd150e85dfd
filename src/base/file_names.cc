#include "base/file_names.h"

#include <algorithm>
#include <filesystem>

namespace npuforge::base {
namespace {

namespace fs = std::filesystem;

/// Whatever the locale: in a Turkish one, toupper would not make .bin and .BIN alike.
char upper(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
}

}  // namespace

bool has_ending(std::string_view path, std::string_view ending) {
  return path.size() >= ending.size() &&
         std::ranges::equal(path.substr(path.size() - ending.size()), ending, {}, upper, upper);
}

std::string beside(const std::string& path, std::string_view extension) {
  std::string capitals(extension);
  std::ranges::transform(capitals, capitals.begin(), upper);
  const fs::path usual = fs::path(path).replace_extension(extension);
  const fs::path other = fs::path(path).replace_extension(capitals);
  std::error_code unreadable;
  return !fs::exists(usual, unreadable) && fs::exists(other, unreadable) ? other : usual;
}

bool is_folder(const std::string& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

}  // namespace npuforge::base
