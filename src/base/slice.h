#pragma once

#include <string_view>

#include "base/arithmetic.h"
#include "base/bytes.h"
#include "base/error.h"

namespace npuforge::base {

/// A piece of an untrusted file that the file itself locates. An Error that names `what` if it does
/// not lie inside `bytes`.
inline ByteView slice(ByteView bytes, uint64_t offset, uint64_t size, std::string_view what) {
  if (!fits(offset, size, bytes.size())) {
    reject("truncated or damaged: {} takes {} bytes from offset {}, but there are {} in all", what,
           size, offset, bytes.size());
  }
  return bytes.subspan(offset, size);
}

}  // namespace npuforge::base
