// The answers of detectors and segmenters. Link npuforge::io.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "npuforge/session.h"

namespace npuforge {

struct Box {
  /// In shares of the image's height and width. A box may reach past 0 and 1.
  float top;
  float left;
  float bottom;
  float right;
  float score;
  int32_t class_index;
};

/// How many classes the model finds boxes for. Nothing unless its outputs are those of TFLite's
/// detection post-process, in any order.
std::optional<size_t> count_box_classes(const Program& program);

/// Of such a model's last run, those with at least that score, the best first.
std::vector<Box> read_boxes(Session& session, float min_score);

struct Mask {
  int32_t rows = 0;
  int32_t columns = 0;
  std::vector<int32_t> classes;  ///< of each pixel, row by row
};

/// Whether it is [1, rows, columns] or [1, rows, columns, classes], with more than one of each
/// side.
bool is_mask(const TensorInfo& output);

/// A pixel's one value is its class if it is a plain integer, and otherwise the probability of
/// class
/// 1. Of several values the largest wins.
Mask read_mask(const TensorInfo& output, std::span<const uint8_t> bytes);

/// The shape and the real values of a tensor with its channels last, wherever it has them.
std::vector<int32_t> image_shape(const TensorInfo& tensor);
std::vector<double> image_values(const TensorInfo& tensor, std::span<const uint8_t> bytes);

}  // namespace npuforge
