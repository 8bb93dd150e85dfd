#include "npuforge/vision.h"

#include <algorithm>

#include "base/error.h"
#include "npuforge/io.h"
#include "runtime/program.h"

namespace npuforge {
namespace {

struct Detector {
  size_t classes;
  std::array<size_t, 3> ports;  ///< the model's outputs that hold boxes, classes and scores
};

std::optional<Detector> find_detector(const runtime::Program& program) {
  for (const runtime::Step& step : program.steps) {
    const auto* op = std::get_if<ir::Operator>(&step.work);
    const auto* detect = op ? std::get_if<ir::DetectBoxes>(&op->operation) : nullptr;
    if (!detect) continue;
    Detector detector{static_cast<size_t>(detect->classes)};
    for (size_t i = 0; i < detector.ports.size(); ++i)
      detector.ports[i] =
          std::ranges::find(program.outputs, op->outputs[i]) - program.outputs.begin();
    if (std::ranges::max(detector.ports) < program.outputs.size()) return detector;
  }
  return std::nullopt;
}

}  // namespace

std::vector<int32_t> image_shape(const TensorInfo& tensor) {
  std::vector<int32_t> shape = tensor.shape;
  if (tensor.channels_first && shape.size() == 4)
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

std::vector<double> image_values(const TensorInfo& tensor, std::span<const uint8_t> bytes) {
  std::vector<double> values = real_values(tensor, bytes);
  if (!tensor.channels_first || tensor.shape.size() != 4) return values;
  const size_t channels = tensor.shape[1];
  const size_t pixels = size_t{1} * tensor.shape[2] * tensor.shape[3];
  std::vector<double> moved(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t plane = i / pixels;
    moved[(plane / channels * pixels + i % pixels) * channels + plane % channels] = values[i];
  }
  return moved;
}

std::optional<size_t> count_box_classes(const Program& program) {
  const std::optional<Detector> detector = find_detector(program.data());
  return detector ? std::optional(detector->classes) : std::nullopt;
}

std::vector<Box> read_boxes(Session& session, float min_score) {
  const std::optional<Detector> detector = find_detector(session.program().data());
  if (!detector) base::reject("this model does not end in a detection post-process");
  const auto output = [&](size_t i) {
    return base::values_of<float>(session.output(detector->ports[i]));
  };
  const std::vector<float> corners = output(0);
  const std::vector<float> classes = output(1);
  const std::vector<float> scores = output(2);
  std::vector<Box> boxes;
  for (size_t i = 0; i < scores.size(); ++i) {
    const float* corner = &corners[4 * i];
    // An unused slot has a box without height.
    if (scores[i] >= min_score && corner[2] > corner[0])
      boxes.push_back({corner[0], corner[1], corner[2], corner[3], scores[i],
                       static_cast<int32_t>(classes[i])});
  }
  std::ranges::stable_sort(boxes, std::greater(), &Box::score);
  return boxes;
}

bool is_mask(const TensorInfo& output) {
  const std::vector<int32_t> shape = image_shape(output);
  return (shape.size() == 3 || shape.size() == 4) && shape[0] == 1 && shape[1] > 1 && shape[2] > 1;
}

Mask read_mask(const TensorInfo& output, std::span<const uint8_t> bytes) {
  if (!is_mask(output)) base::reject("{} is no mask", output.type_and_shape());
  const std::vector<double> values = image_values(output, bytes);
  const std::vector<int32_t> shape = image_shape(output);
  const size_t depth = shape.size() == 4 ? shape[3] : 1;
  const bool holds_classes = output.scale == 0 && !numeric::is_float(output.type);
  Mask mask{shape[1], shape[2]};
  for (size_t start = 0; start < values.size(); start += depth) {
    const std::span pixel(&values[start], depth);
    const double single =
        holds_classes ? std::clamp<double>(pixel[0], 0, INT32_MAX) : pixel[0] > 0.5;
    mask.classes.push_back(
        depth == 1 ? static_cast<int32_t>(single)
                   : static_cast<int32_t>(std::ranges::max_element(pixel) - pixel.begin()));
  }
  return mask;
}

}  // namespace npuforge
