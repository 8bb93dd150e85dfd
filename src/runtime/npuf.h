// .npuf files: a stored Program. The same Program always gives the same bytes.
#pragma once

#include <array>

#include "base/bytes.h"
#include "runtime/program.h"

namespace npuforge::runtime {

/// Raised when a file may hold something that an older reader would misread.
constexpr uint32_t kNpufVersion = 1;

/// What precedes the payload, a FlatBuffer of npuf.fbs.
struct NpufHeader {
  /// The line ends show a transfer in text mode.
  std::array<char, 8> magic{'N', 'P', 'U', 'F', '\r', '\n', '\x1A', '\n'};
  uint32_t version = kNpufVersion;
  uint32_t reserved = 0;
  uint64_t payload_bytes = 0;
  uint64_t checksum = 0;  ///< XXH3-64 of the payload
};

bool is_npuf(base::ByteView file);

base::SharedBytes write_npuf(const Program& program);

/// The Program is verified, and shares `file`'s bytes.
Program read_npuf(const base::SharedBytes& file);

}  // namespace npuforge::runtime
