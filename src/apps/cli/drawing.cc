#include "apps/cli/drawing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "apps/cli/output_files.h"
#include "base/error.h"
#include "base/file.h"
#include "base/file_names.h"
#include "npuforge/io.h"

namespace npuforge::cli {
namespace {

struct Colour {
  std::string_view name;
  std::array<uint8_t, 3> rgb;
};

constexpr std::array<Colour, 11> kColours{{{"red", {255, 0, 0}},
                                           {"green", {0, 200, 0}},
                                           {"blue", {0, 64, 255}},
                                           {"yellow", {255, 230, 0}},
                                           {"magenta", {255, 0, 255}},
                                           {"cyan", {0, 230, 230}},
                                           {"orange", {255, 140, 0}},
                                           {"purple", {128, 0, 200}},
                                           {"pink", {255, 170, 190}},
                                           {"brown", {140, 80, 20}},
                                           {"white", {255, 255, 255}}}};

const Colour& colour_of(int32_t class_index) {
  return kColours[static_cast<size_t>(class_index) % kColours.size()];
}

image::Format format_of(const std::string& path) {
  const std::optional<image::Format> format = image_format_of(path);
  if (!format) base::reject("{}: --draw writes a .png, a .jpg or a .bmp", path);
  return *format;
}

/// `value` within 0 and `last`; NaN is 0.
int within(double value, int last) {
  return static_cast<int>(std::min<double>(last, std::max(0.0, value)));
}

image::Image picture_of(const TensorInfo& input, std::span<const uint8_t> bytes) {
  const std::vector<int32_t> shape = image_shape(input);
  if (shape.size() != 4 || shape[0] != 1 || (shape[3] != 1 && shape[3] != 3))
    base::reject("--draw needs a picture to draw on, but the input is {}", input.type_and_shape());
  const std::vector<double> values = image_values(input, bytes);
  const auto [darkest, brightest] = std::ranges::minmax(values);
  image::Image picture{shape[1], shape[2], 3};
  for (const double value : values)
    picture.pixels.insert(picture.pixels.end(), 3 / shape[3],
                          within(std::round((value - darkest) / (brightest - darkest) * 255), 255));
  return picture;
}

}  // namespace

Drawing::Drawing(std::string path, const std::string& source, const TensorInfo& input,
                 std::span<const uint8_t> bytes)
    : path_(std::move(path)), format_(format_of(path_)) {
  const base::SharedBytes file =
      base::has_ending(source, ".bin") ? base::SharedBytes() : base::map_file(source);
  canvas_ = image::is_image(file.view()) ? image::decode(file.view(), 3) : picture_of(input, bytes);
}

void Drawing::outline(const Box& box) {
  const auto place = [](float share, int size) { return within(double{share} * size, size - 1); };
  const int top = place(box.top, canvas_.rows);
  const int bottom = place(box.bottom, canvas_.rows);
  const int left = place(box.left, canvas_.columns);
  const int right = place(box.right, canvas_.columns);
  const int width = 1 + std::max(canvas_.rows, canvas_.columns) / 300;
  for (int row = top; row <= bottom; ++row) {
    for (int column = left; column <= right; ++column) {
      if (std::min({row - top, bottom - row, column - left, right - column}) < width)
        std::ranges::copy(colour_of(box.class_index).rgb, pixel(row, column));
    }
  }
}

void Drawing::tint(const Mask& mask) {
  const auto nearest = [](int64_t position, int64_t from, int64_t to) {
    return (2 * position + 1) * to / (2 * from);
  };
  for (int row = 0; row < canvas_.rows; ++row) {
    const int32_t* classes = &mask.classes[nearest(row, canvas_.rows, mask.rows) * mask.columns];
    for (int column = 0; column < canvas_.columns; ++column) {
      const int32_t class_index = classes[nearest(column, canvas_.columns, mask.columns)];
      if (class_index == 0) continue;
      uint8_t* channel = pixel(row, column);
      for (const uint8_t paint : colour_of(class_index).rgb) {
        *channel = (*channel + paint) / 2;
        ++channel;
      }
    }
  }
}

void Drawing::write(base::Drafts& files) const {
  files.add(path_, {image::encode(canvas_, format_)});
}

std::string_view colour_name(int32_t class_index) { return colour_of(class_index).name; }

}  // namespace npuforge::cli
