// Paints a model's answer over the picture that it was given.
#pragma once

#include <string>

#include "base/drafts.h"
#include "formats/image/image.h"
#include "npuforge/vision.h"

namespace npuforge::cli {

class Drawing {
 public:
  /// On the picture in the file `source` or, if that is an array, on `bytes` stretched from black
  /// to white. An Error if the input is no image, or `path` names no format.
  Drawing(std::string path, const std::string& source, const TensorInfo& input,
          std::span<const uint8_t> bytes);

  void outline(const Box& box);
  /// Class 0 stays as it is.
  void tint(const Mask& mask);
  void write(base::Drafts& files) const;

 private:
  uint8_t* pixel(int64_t row, int64_t column) {
    return &canvas_.pixels[(row * canvas_.columns + column) * 3];
  }

  std::string path_;
  image::Format format_;
  image::Image canvas_;
};

/// "red". Colours repeat after a few classes.
std::string_view colour_name(int32_t class_index);

}  // namespace npuforge::cli
