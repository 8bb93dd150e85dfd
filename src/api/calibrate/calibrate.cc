// Finds and checks the samples.
#include "npuforge/calibrate.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "api/calibrate/calibrator.h"
#include "base/error.h"
#include "base/file_names.h"

namespace npuforge {
namespace {

namespace fs = std::filesystem;
using base::is_folder;

void expect_usable(base::ByteView bytes, const TensorInfo& input) {
  if (bytes.size() != input.bytes()) {
    base::reject("the input '{}' is {}, which is {} bytes, not {}", input.name,
                 input.type_and_shape(), input.bytes(), bytes.size());
  }
  if (!numeric::is_float(input.type)) return;
  const std::vector<double> values = real_values(input, bytes);
  // Minus infinity may be meant, as in a mask. What it reaches stays in float.
  const auto wrong =
      std::ranges::find_if_not(values, [](double value) { return value < HUGE_VAL; });
  if (wrong != values.end()) {
    base::reject("element {} for the input '{}' is {}; mend this sample or remove it",
                 wrong - values.begin(), input.name, std::isnan(*wrong) ? "NaN" : "infinite");
  }
}

/// One for each input.
std::vector<std::string> folders_of(const std::string& folder, std::span<const TensorInfo> inputs) {
  if (!is_folder(folder))
    base::reject("{}: there is no such folder; calibration needs one with sample inputs", folder);
  if (inputs.empty()) base::reject("{}: the model has no inputs to take these samples", folder);
  if (inputs.size() == 1) return {folder};
  std::vector<std::string> folders;
  for (const TensorInfo& input : inputs) {
    std::string name = input.name;
    std::ranges::replace(name, '/', '_');
    const bool is_plain = !name.empty() && !name.starts_with('.');
    const fs::path by_number = fs::path(folder) / std::to_string(folders.size());
    if (is_plain && is_folder(fs::path(folder) / name)) {
      folders.push_back(fs::path(folder) / name);
    } else if (is_folder(by_number)) {
      folders.push_back(by_number);
    } else {
      base::reject(
          "{}: the model has {} inputs, and each needs a folder of samples in here, but there is "
          "no '{}' or '{}' for its {}",
          folder, inputs.size(), name, folders.size(), input.type_and_shape());
    }
  }
  return folders;
}

}  // namespace

Calibration calibrate(const Model& model, std::span<const Sample> samples,
                      const CalibrationOptions& options) {
  if (samples.empty()) base::reject("calibration needs at least one sample");
  const std::vector<TensorInfo> inputs = model.inputs();
  for (const Sample& sample : samples) {
    base::within(sample.name, [&] {
      if (sample.inputs.size() != inputs.size())
        base::reject("it has {} inputs, but the model has {}", sample.inputs.size(), inputs.size());
      for (size_t i = 0; i < inputs.size(); ++i) expect_usable(sample.inputs[i], inputs[i]);
    });
  }
  return calibration::run_stages(
      model, {samples.size(), [&](size_t index) { return samples[index]; }}, options);
}

Calibration calibrate_folder(const Model& model, const std::string& folder,
                             const CalibrationOptions& options) {
  const std::vector<TensorInfo> inputs = model.inputs();
  std::vector<std::string> strays;
  const std::vector<SampleFiles> files = find_samples(folders_of(folder, inputs), inputs, strays);
  const auto read = [&](size_t index) {
    const std::vector<std::string>& paths = files[index].paths;
    Sample sample{paths[0]};
    for (size_t i = 0; i < inputs.size(); ++i) {
      sample.inputs.push_back(read_input(paths[i], inputs[i], options.image));
      base::within(paths[i], [&] { expect_usable(sample.inputs[i], inputs[i]); });
    }
    return sample;
  };
  Calibration result = calibration::run_stages(model, {files.size(), read}, options);
  for (std::string& stray : strays)
    result.skipped.push_back({std::move(stray), "it is no .npy, .bin, PNG, JPEG or BMP file"});
  return result;
}

}  // namespace npuforge
