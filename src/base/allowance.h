// A small file can ask for any amount of work. These keep it in proportion to the file's size.
#pragma once

#include <cstdint>

#include "base/error.h"

namespace npuforge::base {

/// Counts bytes of memory, and bytes looked at, against a limit that grows with a file.
class Allowance {
 public:
  /// For what is copied out of a FlatBuffer, whose tables may all point to one long list. Files
  /// that serialisers write use about a third of it at most.
  static Allowance to_unfold(uint64_t file_bytes) {
    return {4 << 20, 32, file_bytes,
            "it is damaged: it refers to the same parts so often that they"};
  }

  /// For what an importer derives. Four-bit weights become floats in a few steps, each of eight
  /// times their size.
  static Allowance to_compute(uint64_t file_bytes) {
    return {256 << 20, 64, file_bytes, "its operators and computed constants"};
  }

  /// For a model that turns out to have more files.
  void grow_to(uint64_t file_bytes) { file_bytes_ = file_bytes; }

  /// An Error once the total passes the limit.
  void charge(uint64_t bytes) {
    const uint64_t limit = least_ + per_file_byte_ * file_bytes_;
    if (bytes > limit - charged_) {
      reject("{} pass the limit of {} MiB and {} times the file's size", subject_, least_ >> 20,
             per_file_byte_);
    }
    charged_ += bytes;
  }

 private:
  Allowance(uint64_t least, uint64_t per_file_byte, uint64_t file_bytes, const char* subject)
      : least_(least), per_file_byte_(per_file_byte), file_bytes_(file_bytes), subject_(subject) {}

  uint64_t least_;
  uint64_t per_file_byte_;
  uint64_t file_bytes_;
  const char* subject_;
  uint64_t charged_ = 0;
};

}  // namespace npuforge::base
