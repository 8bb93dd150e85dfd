// The kinds of file that several commands write.
#pragma once

#include <optional>
#include <string>

#include "base/drafts.h"
#include "formats/image/image.h"
#include "npuforge/tensor_info.h"

namespace npuforge::cli {

/// By the name's ending.
std::optional<image::Format> image_format_of(const std::string& path);

/// Where --output-dir puts the output with that index.
std::string array_path(const std::string& folder, size_t index);

void add_array(base::Drafts& files, const std::string& path, const TensorInfo& tensor,
               base::ByteView bytes);

}  // namespace npuforge::cli
