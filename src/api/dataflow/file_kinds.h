// Which of an application's files a path names, and the parameters that go with a sequence.
#pragma once

#include <string>

#include "base/bytes.h"
#include "npuforge/xdna_files.h"
#include "targets/xdna/vendor/parameters.h"

namespace npuforge::api {

enum class FileKind : uint8_t { kXclbin, kPdi, kCdo, kSequence, kSideJson };

/// An Error if it is of none.
FileKind kind_of_file(const std::string& path, base::ByteView contents);

/// The sequence at `path`, or beside that xclbin, with the names that a runner would give its
/// parameters. `metadata` replaces NAME.json.
xdna::PatchableSequence load_patchable(const std::string& path, const std::string& metadata = {});

std::vector<XdnaParameter> describe_parameters(const xdna::PatchableSequence& sequence);

}  // namespace npuforge::api
