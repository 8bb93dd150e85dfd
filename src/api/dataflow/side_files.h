// The files beside an xclbin. Errors name the file.
#pragma once

#include <string>

#include "targets/xdna/vendor/metadata.h"
#include "targets/xdna/vendor/sequence.h"

namespace npuforge::api {

/// As `base::beside`, but empty if there is no such file.
std::string side_file(const std::string& path, const char* extension);

xdna::Words load_sequence_words(const std::string& path);

struct SideJson {
  std::string text;
  xdna::Metadata metadata;
};

SideJson load_side_json(const std::string& path);

}  // namespace npuforge::api
