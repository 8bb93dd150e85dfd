#include <algorithm>

#include "kernels/pixels/pixel_kernels.h"

namespace npuforge::kernels {
namespace {

uint8_t channel(Channels channels, size_t byte) { return channels >> byte % 4 * 8 & 0xFF; }
uint8_t clamp_to_byte(int32_t value) { return static_cast<uint8_t>(std::clamp(value, 0, 255)); }

void flip_and_add(const uint8_t* in, uint8_t* out, size_t bytes, Channels flip, Channels addend) {
  for (size_t i = 0; i < bytes; ++i)
    out[i] = static_cast<uint8_t>((in[i] ^ channel(flip, i)) + channel(addend, i));
}

void bitwise_and(const uint8_t* a, const uint8_t* b, uint8_t* out, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) out[i] = a[i] & b[i];
}

void bitwise_or(const uint8_t* a, const uint8_t* b, uint8_t* out, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) out[i] = a[i] | b[i];
}

void in_range(const uint8_t* in, uint8_t* out, size_t bytes, uint8_t low, uint8_t high) {
  for (size_t i = 0; i < bytes; ++i) out[i] = low <= in[i] && in[i] <= high ? 255 : 0;
}

void threshold(const uint8_t* in, uint8_t* out, size_t bytes, const Threshold& rule) {
  for (size_t i = 0; i < bytes; ++i) {
    const Threshold::Arm& arm = in[i] > channel(rule.limit, i) ? rule.above : rule.elsewhere;
    out[i] = (in[i] & channel(arm.keep, i)) | channel(arm.set, i);
  }
}

void gray_to_rgba(const uint8_t* in, uint8_t* out, size_t pixels) {
  for (size_t x = 0; x < pixels; ++x, out += 4) {
    out[0] = out[1] = out[2] = in[x];
    out[3] = 255;
  }
}

void rgba_to_gray(const uint8_t* in, uint8_t* out, size_t pixels) {
  for (size_t x = 0; x < pixels; ++x, in += 4)
    out[x] = static_cast<uint8_t>(
        (kLumaWeights[0] * in[0] + kLumaWeights[1] * in[1] + kLumaWeights[2] * in[2] + 16384) >>
        15);
}

void rgba_to_hue(const uint8_t* in, uint8_t* out, size_t pixels) {
  for (size_t x = 0; x < pixels; ++x, in += 4) {
    const int red = in[0], green = in[1], blue = in[2];
    const int highest = std::max({red, green, blue});
    const int chroma = highest - std::min({red, green, blue});
    int hue = 0;
    if (chroma != 0) {
      const int slope = kHueSector / chroma;
      hue = highest == green ? kHueCentres[1] + (blue - red) * slope
            : highest == red ? kHueCentres[0] + (green - blue) * slope
                             : kHueCentres[2] + (red - green) * slope;
    }
    out[x] = static_cast<uint8_t>(hue >> 10);
  }
}

void median(const uint8_t* in, uint8_t* out, size_t pixels) {
  for (size_t x = 0; x < pixels; ++x) out[x] = median_at(in, pixels, x);
}

void weighted_sum(const uint8_t* a, const uint8_t* b, uint8_t* out, size_t bytes,
                  const WeightedSum& sum) {
  const auto [alpha, beta, before, after] = sum;
  for (size_t i = 0; i < bytes; ++i)
    out[i] = clamp_to_byte(((a[i] * alpha + b[i] * beta + before) >> WeightedSum::kShift) + after);
}

void filter_line(const uint8_t* const* lines, uint8_t* out, size_t pixels,
                 const Filter3x3& filter) {
  for (size_t x = 0; x < pixels; ++x) out[x] = filter_at(lines, pixels, x, filter);
}

}  // namespace

const PixelKernels kPlainPixelKernels = {flip_and_add, bitwise_and,  bitwise_or,   in_range,
                                         threshold,    gray_to_rgba, rgba_to_gray, rgba_to_hue,
                                         median,       weighted_sum, filter_line};

void rgba_to_precise_gray(const uint8_t* in, uint8_t* out, size_t pixels) {
  for (size_t x = 0; x < pixels; ++x, in += 4)
    out[x] = static_cast<uint8_t>((19595 * in[0] + 38470 * in[1] + 7471 * in[2] + 32768) >> 16);
}

void rgba_to_precise_hue(const uint8_t* in, uint8_t* out, size_t pixels) {
  for (size_t x = 0; x < pixels; ++x, in += 4) {
    const int red = in[0], green = in[1], blue = in[2];
    const int highest = std::max({red, green, blue});
    const int chroma = highest - std::min({red, green, blue});
    int half_steps = 0;
    if (chroma != 0)
      half_steps = highest == red     ? 85 * (green - blue) / chroma
                   : highest == green ? 170 + 85 * (blue - red) / chroma
                                      : 340 + 85 * (red - green) / chroma;
    out[x] = static_cast<uint8_t>((half_steps + 1) >> 1);
  }
}

uint8_t median_at(const uint8_t* in, size_t pixels, size_t x) {
  const uint8_t left = in[x - (x > 0)], right = in[x + (x + 1 < pixels)];
  return std::clamp(in[x], std::min(left, right), std::max(left, right));
}

uint8_t filter_at(const uint8_t* const* lines, size_t pixels, size_t x, const Filter3x3& filter) {
  const size_t columns[] = {x - (x > 0), x, x + (x + 1 < pixels)};
  int32_t sum = filter.bias;
  for (size_t tap = 0; tap < 9; ++tap)
    sum += filter.weights[tap] * lines[tap / 3][columns[tap % 3]];
  return clamp_to_byte(sum >> filter.shift);
}

}  // namespace npuforge::kernels
