// Files as downloads and editors leave them. What takes a path names it in errors.
#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"

namespace npuforge::base {

/// Refuses what a failed download leaves in a file's place: a Git LFS pointer, a web page, or a
/// server's refusal or redirection.
void refuse_failed_download(ByteView file);

/// Maps a file, unless it is such a thing or is empty.
SharedBytes map_download(const std::string& path);

/// `text` less any byte order mark. Refuses UTF-16.
std::string_view without_mark(std::string_view text);

/// `map_download` and `without_mark`.
SharedBytes map_text_download(const std::string& path);

/// Python writes Infinity and NaN into JSON, which lacks them. They become null.
std::string without_python_numbers(std::string_view json);

}  // namespace npuforge::base
