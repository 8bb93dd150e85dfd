// Extensions count in any case, since cameras, FAT disks and Windows change it.
#pragma once

#include <string>
#include <string_view>

namespace npuforge::base {

bool has_ending(std::string_view path, std::string_view ending);

/// NAME.seq for NAME.xclbin and ".seq", or NAME.SEQ if only that exists.
std::string beside(const std::string& path, std::string_view extension);

/// Whatever is wrong with a path that is no folder comes to light when it is read.
bool is_folder(const std::string& path);

}  // namespace npuforge::base
