// Each kernel takes whole vectors, and leaves the rest of the line to its plain twin.
#include <immintrin.h>

#include "kernels/pixels/pixel_kernels.h"

namespace npuforge::kernels {
namespace {

constexpr size_t kLanes = 32;
const PixelKernels& kPlain = kPlainPixelKernels;

__m256i load(const uint8_t* from) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}
void store(uint8_t* to, __m256i value) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), value);
}
__m256i repeat(uint32_t word) { return _mm256_set1_epi32(static_cast<int>(word)); }
__m256i repeat_pair(int low, int high) {
  return repeat(static_cast<uint16_t>(low) | static_cast<uint32_t>(high) << 16);
}
__m256i at_most(__m256i a, __m256i b) { return _mm256_cmpeq_epi8(_mm256_min_epu8(a, b), a); }

/// Stores `vector_at(i)` at every multiple of the lanes that has room; returns where it stopped.
template <typename VectorAt>
size_t fill(uint8_t* out, size_t bytes, VectorAt vector_at) {
  size_t i = 0;
  for (; i + kLanes <= bytes; i += kLanes) store(out + i, vector_at(i));
  return i;
}

/// The same for the pixels between the ends of a line. The last vector overlaps the one before it.
template <typename VectorAt>
void fill_inside(uint8_t* out, size_t pixels, VectorAt vector_at) {
  const size_t last = pixels - 1 - kLanes;
  for (size_t x = 1; x < last + kLanes; x += kLanes) {
    const size_t start = x < last ? x : last;
    store(out + start, vector_at(start));
  }
}

/// One byte for each RGBA pixel, from a function of eight pixels that gives 32-bit values.
template <typename OfPixels>
size_t fill_from_rgba(const uint8_t* in, uint8_t* out, size_t pixels, OfPixels of_pixels) {
  return fill(out, pixels, [&](size_t x) {
    const auto part = [&](size_t index) { return of_pixels(load(in + 4 * x + index * kLanes)); };
    const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(part(0), part(1)),
                                              _mm256_packs_epi32(part(2), part(3)));
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  });
}

/// The 32-bit sums of 32 pixels, in the order that unpacking gives and packing undoes.
struct Sums {
  __m256i a, b, c, d;

  explicit Sums(__m256i start) : a(start), b(start), c(start), d(start) {}

  void add_products(__m256i first, __m256i second, __m256i weight_pair) {
    const __m256i zero = _mm256_setzero_si256();
    const __m256i low = _mm256_unpacklo_epi8(first, second);
    const __m256i high = _mm256_unpackhi_epi8(first, second);
    a = _mm256_add_epi32(a, _mm256_madd_epi16(_mm256_unpacklo_epi8(low, zero), weight_pair));
    b = _mm256_add_epi32(b, _mm256_madd_epi16(_mm256_unpackhi_epi8(low, zero), weight_pair));
    c = _mm256_add_epi32(c, _mm256_madd_epi16(_mm256_unpacklo_epi8(high, zero), weight_pair));
    d = _mm256_add_epi32(d, _mm256_madd_epi16(_mm256_unpackhi_epi8(high, zero), weight_pair));
  }

  __m256i to_bytes(__m256i shift) const {
    return _mm256_packus_epi16(
        _mm256_packs_epi32(_mm256_srav_epi32(a, shift), _mm256_srav_epi32(b, shift)),
        _mm256_packs_epi32(_mm256_srav_epi32(c, shift), _mm256_srav_epi32(d, shift)));
  }
};

void flip_and_add(const uint8_t* in, uint8_t* out, size_t bytes, Channels flip, Channels addend) {
  const size_t done = fill(out, bytes, [=](size_t i) {
    return _mm256_add_epi8(load(in + i) ^ repeat(flip), repeat(addend));
  });
  kPlain.flip_and_add(in + done, out + done, bytes - done, flip, addend);
}

void bitwise_and(const uint8_t* a, const uint8_t* b, uint8_t* out, size_t bytes) {
  const size_t done = fill(out, bytes, [=](size_t i) { return load(a + i) & load(b + i); });
  kPlain.bitwise_and(a + done, b + done, out + done, bytes - done);
}

void bitwise_or(const uint8_t* a, const uint8_t* b, uint8_t* out, size_t bytes) {
  const size_t done = fill(out, bytes, [=](size_t i) { return load(a + i) | load(b + i); });
  kPlain.bitwise_or(a + done, b + done, out + done, bytes - done);
}

void in_range(const uint8_t* in, uint8_t* out, size_t bytes, uint8_t low, uint8_t high) {
  const __m256i lows = repeat(in_all_channels(low)), highs = repeat(in_all_channels(high));
  const size_t done = fill(out, bytes, [=](size_t i) {
    return at_most(lows, load(in + i)) & at_most(load(in + i), highs);
  });
  kPlain.in_range(in + done, out + done, bytes - done, low, high);
}

void threshold(const uint8_t* in, uint8_t* out, size_t bytes, const Threshold& rule) {
  const size_t done = fill(out, bytes, [=](size_t i) {
    const __m256i x = load(in + i);
    const auto apply = [x](Threshold::Arm arm) { return (x & repeat(arm.keep)) | repeat(arm.set); };
    return _mm256_blendv_epi8(apply(rule.above), apply(rule.elsewhere),
                              at_most(x, repeat(rule.limit)));
  });
  kPlain.threshold(in + done, out + done, bytes - done, rule);
}

void gray_to_rgba(const uint8_t* in, uint8_t* out, size_t pixels) {
  const __m256i spread =
      _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), repeat(in_all_channels(1)));
  const size_t done = fill(out, 4 * pixels, [=](size_t i) {
    const __m256i grays = _mm256_broadcastq_epi64(_mm_loadu_si64(in + i / 4));
    return _mm256_shuffle_epi8(grays, spread) | repeat(0xFF000000);
  });
  kPlain.gray_to_rgba(in + done / 4, out + done, pixels - done / 4);
}

void rgba_to_gray(const uint8_t* in, uint8_t* out, size_t pixels) {
  const size_t done = fill_from_rgba(in, out, pixels, [](__m256i rgba) {
    const __m256i red_blue =
        _mm256_madd_epi16(rgba & repeat(0x00FF00FF), repeat_pair(kLumaWeights[0], kLumaWeights[2]));
    const __m256i green =
        _mm256_madd_epi16(_mm256_srli_epi16(rgba, 8), repeat_pair(kLumaWeights[1], 0));
    return _mm256_srli_epi32(_mm256_add_epi32(_mm256_add_epi32(red_blue, green), repeat(16384)),
                             15);
  });
  kPlain.rgba_to_gray(in + 4 * done, out + done, pixels - done);
}

void rgba_to_hue(const uint8_t* in, uint8_t* out, size_t pixels) {
  const size_t done = fill_from_rgba(in, out, pixels, [](__m256i rgba) {
    const __m256i byte = repeat(0xFF);
    const __m256i red = rgba & byte;
    const __m256i green = _mm256_srli_epi32(rgba, 8) & byte;
    const __m256i blue = _mm256_srli_epi32(rgba, 16) & byte;
    const __m256i highest = _mm256_max_epi32(red, _mm256_max_epi32(green, blue));
    const __m256i chroma =
        _mm256_sub_epi32(highest, _mm256_min_epi32(red, _mm256_min_epi32(green, blue)));
    const auto by_highest = [&](__m256i if_red, __m256i if_green, __m256i if_blue) {
      const __m256i others = _mm256_blendv_epi8(if_blue, if_red, _mm256_cmpeq_epi32(highest, red));
      return _mm256_blendv_epi8(others, if_green, _mm256_cmpeq_epi32(highest, green));
    };
    // A quotient that is not whole is at least 1/255 from being so, more than a float errs by here.
    const __m256i slope = _mm256_cvttps_epi32(_mm256_div_ps(
        _mm256_set1_ps(kHueSector), _mm256_cvtepi32_ps(_mm256_max_epi32(chroma, repeat(1)))));
    const __m256i difference = by_highest(
        _mm256_sub_epi32(green, blue), _mm256_sub_epi32(blue, red), _mm256_sub_epi32(red, green));
    const __m256i hue = _mm256_add_epi32(
        by_highest(repeat(kHueCentres[0]), repeat(kHueCentres[1]), repeat(kHueCentres[2])),
        _mm256_mullo_epi32(difference, slope));
    return _mm256_sign_epi32(_mm256_srli_epi32(hue, 10) & byte, chroma);
  });
  kPlain.rgba_to_hue(in + 4 * done, out + done, pixels - done);
}

void median(const uint8_t* in, uint8_t* out, size_t pixels) {
  if (pixels < kLanes + 2) return kPlain.median(in, out, pixels);
  fill_inside(out, pixels, [=](size_t x) {
    const __m256i left = load(in + x - 1), right = load(in + x + 1);
    return _mm256_max_epu8(_mm256_min_epu8(left, right),
                           _mm256_min_epu8(_mm256_max_epu8(left, right), load(in + x)));
  });
  out[0] = median_at(in, pixels, 0);
  out[pixels - 1] = median_at(in, pixels, pixels - 1);
}

void weighted_sum(const uint8_t* a, const uint8_t* b, uint8_t* out, size_t bytes,
                  const WeightedSum& sum) {
  const __m256i weights = repeat_pair(sum.alpha, sum.beta);
  const __m256i bias = repeat(sum.before_shift + (sum.after_shift << WeightedSum::kShift));
  const size_t done = fill(out, bytes, [=](size_t i) {
    Sums sums(bias);
    sums.add_products(load(a + i), load(b + i), weights);
    return sums.to_bytes(repeat(WeightedSum::kShift));
  });
  kPlain.weighted_sum(a + done, b + done, out + done, bytes - done, sum);
}

void filter_line(const uint8_t* const* lines, uint8_t* out, size_t pixels,
                 const Filter3x3& filter) {
  if (pixels < kLanes + 2) return kPlain.filter(lines, out, pixels, filter);
  const uint8_t *top = lines[0], *middle = lines[1], *bottom = lines[2];
  __m256i pairs[5];
  for (size_t pair = 0; pair < 5; ++pair)
    pairs[pair] =
        repeat_pair(filter.weights[2 * pair], pair < 4 ? filter.weights[2 * pair + 1] : 0);
  const __m256i bias = repeat(filter.bias), shift = repeat(filter.shift);
  fill_inside(out, pixels, [&](size_t x) {
    Sums sums(bias);
    sums.add_products(load(top + x - 1), load(top + x), pairs[0]);
    sums.add_products(load(top + x + 1), load(middle + x - 1), pairs[1]);
    sums.add_products(load(middle + x), load(middle + x + 1), pairs[2]);
    sums.add_products(load(bottom + x - 1), load(bottom + x), pairs[3]);
    sums.add_products(load(bottom + x + 1), _mm256_setzero_si256(), pairs[4]);
    return sums.to_bytes(shift);
  });
  out[0] = filter_at(lines, pixels, 0, filter);
  out[pixels - 1] = filter_at(lines, pixels, pixels - 1, filter);
}

}  // namespace

const PixelKernels kAvx2PixelKernels = {flip_and_add, bitwise_and,  bitwise_or,   in_range,
                                        threshold,    gray_to_rgba, rgba_to_gray, rgba_to_hue,
                                        median,       weighted_sum, filter_line};

}  // namespace npuforge::kernels
