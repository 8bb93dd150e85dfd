#include "fuzz/models/choices.h"

#include <algorithm>
#include <cmath>

namespace npuforge::fuzz {

Choices::Choices(base::ByteView input)
    : engine_(std::hash<std::string_view>()(base::text_of(input))) {}

int64_t Choices::integer(int64_t old) {
  const uint64_t step = below(3) - 1;
  if (one_in(2)) return static_cast<int64_t>(below(one_in(4) ? 70 : 12)) - 2;
  if (one_in(3)) return static_cast<int64_t>(old + step);
  constexpr int kEnds[] = {7, 8, 15, 16, 20, 30, 31, 31, 32, 63};
  const uint64_t power = uint64_t{1} << (one_in(2) ? one_of(kEnds) : below(32));
  return static_cast<int64_t>((one_in(4) ? -power : power) + step);
}

float Choices::real() {
  constexpr float kSpecial[] = {0, 1, INFINITY, NAN, 0x1p-149F, 0x1.FFFFFEp127F};
  const int reach = one_in(2) ? 20 : 126;
  const float fraction = one_in(2) ? 1 : 1 + static_cast<float>(below(64)) / 64;
  const float magnitude = one_in(4)
                              ? one_of(kSpecial)
                              : std::ldexp(fraction, static_cast<int>(below(2 * reach)) - reach);
  return one_in(6) ? -magnitude : magnitude;
}

size_t mutate_words(base::ByteSpan room, size_t size, Choices& choices) {
  if (size < sizeof(int32_t) || choices.one_in(8))
    return LLVMFuzzerMutate(room.data(), size, room.size());
  // Most other words are offsets, text or weights.
  const auto is_number = [](int32_t word) { return word > -256 && word < 256 && word % 4 != 0; };
  const auto is_scale = [](int32_t word) { return word >> 24 >= 0x36 && word >> 24 <= 0x41; };
  for (;;) {
    uint8_t* const place = &room[choices.below(size / sizeof(int32_t)) * sizeof(int32_t)];
    const auto word = base::load<int32_t>(place);
    if (is_number(word) || choices.one_in(16)) {
      base::store(place, static_cast<int32_t>(choices.integer(word)));
    } else if (is_scale(word)) {
      base::store(place, choices.real());
    } else if (choices.one_in(16)) {
      place[choices.below(sizeof word)] = choices.below(20);  // a type, a flag or a mode
    } else {
      continue;
    }
    return size;
  }
}

size_t replace_by(base::ByteView mutant, base::ByteSpan room, size_t otherwise) {
  if (mutant.size() > room.size()) return otherwise;
  std::ranges::copy(mutant, room.begin());
  return mutant.size();
}

}  // namespace npuforge::fuzz
