#include "apps/cli/calibration.h"

#include <algorithm>
#include <cmath>

#include "apps/cli/loading.h"
#include "apps/cli/progress.h"
#include "apps/cli/report.h"
#include "base/error.h"

namespace npuforge::cli {
namespace {

/// Of each list. The JSON has all.
constexpr size_t kShown = 5;

std::string describe(const Deviation& deviation) {
  return fmt::format("cosine {:.6f}, relative error {:.2f}%, max error {:.3g}", deviation.cosine,
                     100 * deviation.relative_error, deviation.max_error);
}

void print_outputs(const Calibration& calibration) {
  for (size_t i = 0; i < calibration.outputs.size(); ++i) {
    const auto& [tensor, deviation, small_values, same_top_class] = calibration.outputs[i];
    fmt::print("{}\n  {}\n", base::printable(cli::describe("output", i, tensor)),
               describe(deviation));
    if (small_values) fmt::print("  its small values alone: {}\n", describe(*small_values));
    if (same_top_class)
      fmt::print("  the float model's top class for {} of {}\n", *same_top_class,
                 calibration.samples);
  }
}

void print_worst_layers(std::vector<LayerCost> layers) {
  if (layers.empty()) return;
  std::ranges::stable_sort(layers, {},
                           [](const LayerCost& layer) { return layer.deviation.cosine; });
  layers.resize(std::min(layers.size(), kShown));
  constexpr std::string_view kRow = "  {:>8}  {:>11}  {:>12}  {:<17}  {}\n";
  fmt::print("Layers furthest from float:\n");
  fmt::print(kRow, "cosine", "total error", "own rounding", "operator", "name");
  for (const LayerCost& layer : layers) {
    fmt::print(kRow, fmt::format("{:.6f}", layer.deviation.cosine),
               fmt::format("{:.2f}%", 100 * layer.deviation.relative_error),
               fmt::format("{:.2f}%", 100 * layer.rounding_error), layer.type,
               base::printable(first_name(layer.name)));
  }
}

/// By reason, in the model's order.
void print_float_tensors(std::vector<FloatTensor> tensors) {
  if (!tensors.empty()) fmt::print("Left in float:\n");
  while (!tensors.empty()) {
    const FloatTensor first = tensors.front();
    const size_t others =
        std::erase_if(tensors, [&](const FloatTensor& it) { return it.reason == first.reason; }) -
        1;
    fmt::print("  '{}' ({}){}\n    why: {}\n", base::printable(first_name(first.name)), first.type,
               others > 0 ? fmt::format(" and {} more", others) : "", first.reason);
  }
}

}  // namespace

Calibration calibrate_model(const Arguments& arguments) {
  const Model model = load_model(arguments);
  // A mistyped target gets its error now, and not after the calibration.
  if (const CompileOptions target = compile_options(arguments);
      std::ranges::count(targets(), target.target) == 0)
    model.compile(target);
  std::optional<Progress> progress;
  CalibrationOptions options{.threads = arguments.threads,
                             .image = {arguments.mean, arguments.deviation},
                             .target = arguments.target};
  options.min_cosine = arguments.min_cosine.value_or(options.min_cosine);
  options.progress = [&](std::string_view stage, size_t done, size_t total) {
    if (done == 1) {
      progress.emplace(fmt::format("Calibrating, {}: ", stage),
                       stage == "sensitivity" ? "trials" : "samples");
    }
    progress->show(done, total);
  };
  Calibration calibration = calibrate_folder(model, arguments.calibration_folder.value(), options);
  progress.reset();

  const std::vector<SkippedSample>& skipped = calibration.skipped;
  if (!skipped.empty()) {
    fmt::print(stderr, "warning: skipped {}{}: {}\n", base::printable(skipped[0].name),
               skipped.size() > 1 ? fmt::format(" and {} more", skipped.size() - 1) : "",
               skipped[0].reason);
  }
  for (const std::string& warning : calibration.warnings)
    fmt::print(stderr, "warning: {}\n", base::printable(warning));
  return calibration;
}

void print_calibration(const Calibration& calibration) {
  // Rounded down, so that 100% means all.
  fmt::print(
      "\nCalibrated on {} sample{}: {}% of the multiply-adds in int8; {} bytes of weights, from "
      "{}\n",
      calibration.samples, calibration.samples == 1 ? "" : "s",
      std::floor(calibration.int8_mac_share * 1000) / 10, calibration.weight_bytes,
      calibration.float_weight_bytes);
  print_outputs(calibration);
  print_worst_layers(calibration.layers);
  print_float_tensors(calibration.float_tensors);
  fmt::print("Errors are against the float model, on the samples themselves and on the CPU.\n");
}

}  // namespace npuforge::cli
