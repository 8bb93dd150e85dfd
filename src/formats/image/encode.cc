#include <stb_image_write.h>

#include <algorithm>

#include "base/error.h"
#include "formats/image/image.h"

namespace npuforge::image {
namespace {

constexpr int kJpegQuality = 95;
constexpr int kMaxJpegSide = 65535;

void append(void* file, void* data, int size) {
  auto& bytes = *static_cast<std::vector<uint8_t>*>(file);
  bytes.insert(bytes.end(), static_cast<uint8_t*>(data), static_cast<uint8_t*>(data) + size);
}

}  // namespace

std::vector<uint8_t> encode(const Image& image, Format format) {
  const auto& [rows, columns, channels, pixels] = image;
  if (int64_t{rows} * columns > kMaxPixels ||
      (format == Format::kJpeg && std::max(rows, columns) > kMaxJpegSide))
    base::reject("{}x{} is too large for this kind of image", columns, rows);
  std::vector<uint8_t> file;
  int written = 0;
  if (format == Format::kPng)
    written = stbi_write_png_to_func(append, &file, columns, rows, channels, pixels.data(), 0);
  if (format == Format::kJpeg)
    written =
        stbi_write_jpg_to_func(append, &file, columns, rows, channels, pixels.data(), kJpegQuality);
  if (format == Format::kBmp)
    written = stbi_write_bmp_to_func(append, &file, columns, rows, channels, pixels.data());
  if (written == 0) base::fail("an image of {}x{} could not be encoded", columns, rows);
  return file;
}

}  // namespace npuforge::image
