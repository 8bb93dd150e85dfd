// From a float model and sample inputs to an int8 model. Link npuforge::calibrate.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "npuforge/compare.h"

namespace npuforge {

struct CalibrationOptions {
  /// The most sensitive tensors stay in float until the results of the last layers, less their
  /// mean, have this cosine with the float model's. With 0, none does for that reason.
  double min_cosine = 0.99;
  /// Otherwise all weights of a layer share one scale.
  bool per_channel = true;
  int threads = 0;     ///< as in `SessionOptions`; the count never changes a result
  ImageOptions image;  ///< for `calibrate_folder`
  /// Called after each piece of work of each stage. What it throws ends the calibration.
  std::function<void(std::string_view stage, size_t done, size_t total)> progress;
  /// Where the model will run, if that is known. A Vivante chip turns `per_channel` off.
  std::string target;
  /// Without `per_channel`: first even out the channels between one layer and the next.
  bool equalize = true;
};

/// How far the int8 model's real values are from the float model's, over all samples.
struct Deviation {
  double cosine = 1;
  double relative_error = 0;  ///< the length of the errors over that of the float values
  double max_error = 0;
};

struct OutputCost {
  TensorInfo tensor;
  Deviation deviation;
  /// If it mixes ranges: that of its small values alone, which the large ones would hide.
  std::optional<Deviation> small_values;
  /// If it is a list: the number of samples whose top class is the float model's.
  std::optional<size_t> same_top_class;
};

/// An operator whose result is int8.
struct LayerCost {
  std::string name;
  std::string type;
  Deviation deviation;  ///< with all that the layers before it have added
  /// The relative error of rounding its float result, and nothing else.
  double rounding_error = 0;
};

/// The result of an operator that was left in float.
struct FloatTensor {
  std::string name;
  std::string type;  ///< the operator's
  std::string reason;
};

struct Calibration {
  Model model;  ///< its inputs and outputs are the float model's
  size_t samples = 0;
  std::vector<SkippedSample> skipped;  ///< files that are no samples
  /// Measured on the samples themselves, with the `cpu` target.
  std::vector<OutputCost> outputs;
  std::vector<LayerCost> layers;
  std::vector<FloatTensor> float_tensors;
  double int8_mac_share = 0;        ///< from 0 to 1
  uint64_t float_weight_bytes = 0;  ///< all constants of the float model
  uint64_t weight_bytes = 0;
  std::vector<std::string> warnings;
};

/// An Error if a sample does not fit or holds NaN or plus infinity, or if the model has no float
/// layer.
Calibration calibrate(const Model& model, std::span<const Sample> samples,
                      const CalibrationOptions& options = {});

/// Takes the .npy, .bin and image files in `folder` as samples, and holds one at a time. For a
/// model with several inputs it has a folder for each, named as the input or by its number from 0,
/// whose files pair up as in `find_samples`.
Calibration calibrate_folder(const Model& model, const std::string& folder,
                             const CalibrationOptions& options = {});

/// Everything but the model.
std::string to_json(const Calibration& calibration);

}  // namespace npuforge
