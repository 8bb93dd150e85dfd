#pragma once

#include <cstdint>
#include <vector>

#include "base/bytes.h"

namespace npuforge::image {

constexpr int64_t kMaxPixels = int64_t{1} << 28;

struct Image {
  int rows = 0;
  int columns = 0;
  int channels = 0;             ///< 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA
  std::vector<uint8_t> pixels;  ///< [row][column][channel], top row first
};

/// Whether the file starts like a PNG, a JPEG or a BMP.
bool is_image(base::ByteView file);

/// Decodes to `channels`, whatever the file has: colour becomes luma, and alpha is dropped.
Image decode(base::ByteView file, int channels);

enum class Format : uint8_t { kPng, kJpeg, kBmp };

/// The bytes of a file. An Error for more than `kMaxPixels`, or a side that the format cannot hold.
std::vector<uint8_t> encode(const Image& image, Format format);

/// Stretches with a bilinear filter that widens when shrinking, so that every pixel counts. The
/// result is within one step of Pillow's BILINEAR, with which most models were evaluated.
Image resize(const Image& image, int rows, int columns);

}  // namespace npuforge::image
