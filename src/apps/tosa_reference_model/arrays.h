// .npy files by the conventions of TOSA's tools, where the graph decides the type and not the file.
#pragma once

#include "base/bytes.h"
#include "base/drafts.h"
#include "npuforge/tosa.h"

namespace npuforge::tosa_command {

/// The file's elements as `tensor`'s type. Only their count must match its shape.
base::SharedBytes read_array(const std::string& path, const TensorInfo& tensor);

void write_array(base::Drafts& files, const std::string& path, const TosaGraph::Value& value);

}  // namespace npuforge::tosa_command
