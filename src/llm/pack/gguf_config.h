#pragma once

#include "formats/gguf/gguf.h"
#include "llm/pack/config.h"

namespace npuforge::llm {

/// What a GGUF file's metadata says, under the keys of config.json.
Config config_of(const gguf::Contents& contents);

}  // namespace npuforge::llm
