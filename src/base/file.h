#pragma once

#include <initializer_list>
#include <string>

#include "base/bytes.h"

namespace npuforge::base {

/// Maps a regular file for reading. Errors name the path.
SharedBytes map_file(const std::string& path);

/// If `bytes` are of a mapped file, takes their pages out of this process until they are next read.
void release_pages(const SharedBytes& bytes);

/// Writes `parts`, one after another, so that `path` holds either what it held before or all of
/// them, whatever happens meanwhile. Errors name the path.
void write_file(const std::string& path, std::initializer_list<ByteView> parts);

/// The same but for a loss of power: it does not wait for the disk, which can take longer than
/// computing the contents again would.
void write_file_without_waiting(const std::string& path, std::initializer_list<ByteView> parts);

/// Makes a folder and its parents, unless they exist.
void make_folder(const std::string& path);

}  // namespace npuforge::base
