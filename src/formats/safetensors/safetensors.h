// The safetensors container: a 64-bit length, a JSON header of that length, and the payload. The
// header is an object of `name: {dtype, shape, data_offsets}`, with offsets into the payload.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace npuforge::safetensors {

struct Entry {
  std::string name;
  std::string dtype;
  std::vector<int64_t> shape;
  uint64_t begin = 0;
  uint64_t end = 0;
};

struct Contents {
  /// In the header's order. A name that it holds twice is here twice.
  std::vector<Entry> entries;
  /// The numbers of the object `__metadata__.dims`, in which some writers state a model's sizes.
  std::map<std::string, double> dimensions;
  base::ByteView payload;

  base::ByteView bytes_of(const Entry& entry) const {
    return payload.subspan(entry.begin, entry.end - entry.begin);
  }
};

/// Touches only the header. Every entry lies inside the payload and apart from the others, has
/// fewer than 2^48 elements and, if its dtype is a standard one, the size that its shape asks for.
Contents read(base::ByteView file);

/// All that precedes the payload, as the reference writer spells it.
std::vector<uint8_t> write_header(std::span<const Entry> entries);

}  // namespace npuforge::safetensors
