// Whole stages of vision models. Enumerations are stored by number: only append.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace npuforge::ir {

/// Gives an image a new size. Where Resize has exact fractions, this has the rounded ratios of
/// frameworks. The stored values keep their meaning.
struct Interpolate {
  static constexpr std::string_view kName = "INTERPOLATE";
  enum class Method : uint8_t {
    kNearest,
    kBilinear,       ///< in float32; of integers only uint8, which rounds with ties upward
    kBilinearFixed,  ///< of integers, at positions with 10 fraction bits; ties go away from zero
  };
  Method method = Method::kNearest;
  std::array<int32_t, 2> size{1, 1};  ///< rows, columns
  bool align_corners = false;
  bool half_pixel_centers = false;

  void attributes(auto& visit) {
    visit("method", method);
    visit("size", size);
    visit("align_corners", align_corners);
    visit("half_pixel_centers", half_pixel_centers);
  }
};

/// Divides each row of the last dimension by its length. 8-bit results are steps of 1/128 from the
/// middle of the type.
struct L2Normalize {
  static constexpr std::string_view kName = "L2_NORMALIZATION";
  void attributes(auto& /*visit*/) {}
};

/// The end of an SSD: moves anchors into boxes, and keeps the best of those that overlap.
///
/// Inputs: offsets [1, anchors, 4 or more], scores [1, anchors, classes with or without a leading
/// background] and anchors [anchors, 4]. Offsets and anchors are (y, x, height, width). All are
/// float32, but the scores may be quantised to 8 bits.
/// Outputs, in float32: boxes [1, slots, 4] as (top, left, bottom, right), classes [1, slots],
/// scores [1, slots], and the number of boxes [1]. Unused slots are zero.
struct DetectBoxes {
  static constexpr std::string_view kName = "DETECT_BOXES";
  int32_t classes = 1;
  int32_t max_boxes = 1;
  int32_t classes_per_box = 1;
  /// If above 0, each class is thinned out alone, to at most this many boxes.
  int32_t boxes_per_class = 0;
  float min_score = 0;
  float max_overlap = 1;  ///< intersection over union
  /// What the offsets were multiplied by in training.
  float y_scale = 1;
  float x_scale = 1;
  float height_scale = 1;
  float width_scale = 1;

  int64_t slots() const { return int64_t{max_boxes} * classes_per_box; }

  void attributes(auto& visit) {
    visit("classes", classes);
    visit("max_boxes", max_boxes);
    visit("classes_per_box", classes_per_box);
    visit("boxes_per_class", boxes_per_class);
    visit("min_score", min_score);
    visit("max_overlap", max_overlap);
    visit("y_scale", y_scale);
    visit("x_scale", x_scale);
    visit("height_scale", height_scale);
    visit("width_scale", width_scale);
  }
};

}  // namespace npuforge::ir
