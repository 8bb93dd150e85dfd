// Resizing, and the end of an SSD.
#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <cmath>

#include "formats/tflite/litert_arithmetic.h"
#include "formats/tflite/operator_readers.h"

namespace npuforge::tflite {
namespace {

using enum ElementType;

template <bool kBilinear>
void read_resize(Lowering& lowering) {
  using Method = ir::Interpolate::Method;
  const auto options = lowering.options<ResizeOptions>();
  const Value input = lowering.input();
  const std::vector<int32_t> size = lowering.integers(1);
  if (size.size() != 2) base::reject("its size has {} values, not 2", size.size());
  Method method = Method::kNearest;
  if (kBilinear)
    method =
        input.type == kInt8 || input.type == kInt16 ? Method::kBilinearFixed : Method::kBilinear;
  lowering.give(lowering.apply(
      ir::Interpolate{
          method, {size[0], size[1]}, options.align_corners, options.half_pixel_centers},
      {input}));
}

ir::DetectBoxes parse_detection(const std::vector<uint8_t>& bytes) {
  constexpr int32_t kDefaultBoxesPerClass = 100;
  std::vector<uint8_t> visited;  // without it, a crafted buffer takes exponential time
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited) ||
      !flexbuffers::GetRoot(bytes).IsMap())
    base::reject("its options are damaged");
  const flexbuffers::Map options = flexbuffers::GetRoot(bytes).AsMap();
  const auto number = [&](const char* key) {
    if (!options[key].IsNumeric()) base::reject("its option {} is missing", key);
    return options[key].AsDouble();
  };
  const auto real = [&](const char* key) { return static_cast<float>(number(key)); };
  // The library's own conversion is undefined for a float that does not fit.
  const auto integer = [&](const char* key) {
    return static_cast<int32_t>(nearest(std::trunc(real(key))));
  };
  ir::DetectBoxes detect{.classes = integer("num_classes"),
                         .max_boxes = integer("max_detections"),
                         .classes_per_box = integer("max_classes_per_detection"),
                         .min_score = real("nms_score_threshold"),
                         .max_overlap = real("nms_iou_threshold"),
                         .y_scale = real("y_scale"),
                         .x_scale = real("x_scale"),
                         .height_scale = real("h_scale"),
                         .width_scale = real("w_scale")};
  if (options["use_regular_nms"].AsDouble() != 0) {
    detect.boxes_per_class = options["detections_per_class"].IsNull()
                                 ? kDefaultBoxesPerClass
                                 : integer("detections_per_class");
    if (detect.boxes_per_class < 1)
      base::reject("it keeps {} boxes of each class", detect.boxes_per_class);
  }
  return detect;
}

void read_detection(Lowering& lowering) {
  const ir::DetectBoxes detect = parse_detection(lowering.required_options<CustomOptions>().bytes);
  const std::array inputs{dequantize(lowering, lowering.input(0)), lowering.input(1),
                          dequantize(lowering, lowering.input(2))};
  const int32_t slots = bounded(detect.slots());
  const std::array<ir::Shape, 4> shapes{{{1, slots, 4}, {1, slots}, {1, slots}, {1}}};
  lowering.give_all(detect, inputs, shapes);
}

constexpr NamedReader kReaders[] = {
    {"RESIZE_BILINEAR", read_resize<true>},
    {"RESIZE_NEAREST_NEIGHBOR", read_resize<false>},
    {"custom TFLite_Detection_PostProcess", read_detection},
};

}  // namespace

std::span<const NamedReader> vision_readers() { return kReaders; }

}  // namespace npuforge::tflite
