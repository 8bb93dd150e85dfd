// The draws of a fuzzer and of its mutator.
//
// A 300-second run tries too few inputs to get through offsets and lengths by chance, so each
// format has a mutator that keeps them right and changes the numbers that they lead to.
#pragma once

#include <cstdint>
#include <iterator>
#include <random>

#include "base/bytes.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own mutator.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace npuforge::fuzz {

class Choices {
 public:
  explicit Choices(uint32_t seed) : engine_(seed) {}
  /// Seeded by all of `input`, which so needs no bytes for it and stays a file that users could
  /// have.
  explicit Choices(base::ByteView input);

  size_t below(size_t count) { return engine_() % count; }
  bool one_in(size_t count) { return below(count) == 0; }
  /// `items` is not empty.
  decltype(auto) one_of(auto&& items) { return *(std::begin(items) + below(std::size(items))); }

  /// To replace `old`: a small number, a neighbour, or one near a power of two.
  int64_t integer(int64_t old);
  /// A zero, an infinity, NaN or any magnitude.
  float real();

 private:
  std::minstd_rand engine_;
};

/// Changes a FlatBuffer, mostly one of its words, and returns the new size.
size_t mutate_words(base::ByteSpan room, size_t size, Choices& choices);

/// Puts `mutant` in `room` and returns its size, or `otherwise` if it is too long.
size_t replace_by(base::ByteView mutant, base::ByteSpan room, size_t otherwise);

}  // namespace npuforge::fuzz
