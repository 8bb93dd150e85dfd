// Core bindings for the twelve applications that come with AMD's Riallto.
#pragma once

#include <optional>
#include <string_view>

#include "targets/xdna/cores/binding.h"

namespace npuforge::xdna {

/// `uuid` is the xclbin's, as 32 hexadecimal digits. Nothing for any other application.
std::optional<CoreBinding> prebuilt_binding(std::string_view uuid);

}  // namespace npuforge::xdna
