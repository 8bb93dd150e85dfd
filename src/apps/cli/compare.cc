#include "npuforge/compare.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "apps/cli/calibration.h"
#include "apps/cli/commands.h"
#include "apps/cli/loading.h"
#include "apps/cli/progress.h"
#include "apps/cli/report.h"
#include "base/error.h"
#include "base/file_names.h"

namespace npuforge::cli {
namespace {

/// Of the samples whose classes differ. The JSON and the page have all.
constexpr size_t kShownSamples = 10;

void print_layers(const Comparison& comparison) {
  constexpr std::string_view kRow = "{:>4}  {:<{}}  {:<5}  {:>9}  {:>11}  {:>8}  {}\n";
  const size_t width =
      type_width(comparison.layers, [](const LayerComparison& it) { return it.op.type; });
  fmt::print(kRow, "#", "operator", width, "where", "own error", "accumulated", "cosine", "name");
  for (size_t i = 0; i < comparison.layers.size(); ++i) {
    const LayerComparison& layer = comparison.layers[i];
    fmt::print(kRow, i, layer.op.type, width, placement(layer.op),
               fmt::format("{:.4g}", layer.local_max_error), fmt::format("{:.4g}", layer.max_error),
               fmt::format("{:.6f}", layer.cosine), first_name(layer.op.name));
    if (layer.cause) fmt::print("        WRONG: {}\n", layer.cause->explanation);
    for (const Cause& warning : layer.warnings) {
      if (!layer.cause || layer.cause->explanation != warning.explanation)
        fmt::print("        warning: {}\n", warning.explanation);
    }
  }
  fmt::print("Errors are the largest, in steps. A layer's own is from the reference's input.\n");
}

void print_output(size_t index, const OutputComparison& output) {
  fmt::print("{}\n  max error {:.4g}, mean {:.3g}, cosine {:.6f}\n",
             describe("output", index, output.tensor), output.max_error, output.mean_error,
             output.cosine);
  uint64_t values = 0;
  for (const ErrorBin& bin : output.histogram) values += bin.count;
  for (const ErrorBin& bin : output.histogram) {
    fmt::print("  {:>15}  {:>6.2f}%  {}\n",
               bin.up_to == 0 ? "exact" : fmt::format("off by <= {}", bin.up_to),
               100 * static_cast<double>(bin.count) / static_cast<double>(values), bin.count);
  }
}

void print_sample_errors(const std::vector<SampleComparison>& samples) {
  std::vector<double> errors(samples.size());
  std::ranges::transform(samples, errors.begin(), &SampleComparison::max_error);
  std::ranges::sort(errors);
  const auto percentile = [&](size_t percent) {
    return errors[(errors.size() * percent + 99) / 100 - 1];
  };
  fmt::print(
      "Largest error of an input: median {:.4g}, 90th percentile {:.4g}, worst {:.4g} ({})\n",
      percentile(50), percentile(90), errors.back(),
      base::printable(std::ranges::max(samples, {}, &SampleComparison::max_error).name));
}

void print_agreement(const Comparison& comparison) {
  std::vector<SampleComparison> differing = comparison.samples;
  std::erase_if(differing, [](auto& it) { return it.reference_class == it.target_class; });
  const size_t samples = comparison.samples.size();
  const size_t agreeing = samples - differing.size();
  // Rounded down, so that 100% means all.
  const size_t per_mille = 1000 * agreeing / samples;
  fmt::print("Top-1 agreement: {} of {} ({}%)\n", agreeing, samples,
             static_cast<double>(per_mille) / 10);
  const auto name = [&](size_t index) {
    return comparison.labels.empty() ? fmt::format("{}", index)
                                     : fmt::format("{} ({})", index, comparison.labels[index]);
  };
  for (const SampleComparison& sample :
       std::span(differing).first(std::min(differing.size(), kShownSamples))) {
    fmt::print("  {}: the reference says {}, {} says {}\n", base::printable(sample.name),
               name(*sample.reference_class), comparison.target, name(*sample.target_class));
  }
  if (differing.size() > kShownSamples)
    fmt::print("  and {} more\n", differing.size() - kShownSamples);
}

void print(const Comparison& comparison) {
  const size_t samples = comparison.samples.size();
  fmt::print(
      "Compared {}, with {} on {} input{}{}\n",
      describe_run(comparison.target, comparison.device, comparison.npu_mac_share),
      comparison.reference == "cpu" ? "cpu" : "the reference", samples, samples == 1 ? "" : "s",
      comparison.skipped.empty() ? "" : fmt::format(" ({} skipped)", comparison.skipped.size()));
  print_layers(comparison);
  fmt::print("\n");
  for (size_t i = 0; i < comparison.outputs.size(); ++i) print_output(i, comparison.outputs[i]);
  if (samples > 1) print_sample_errors(comparison.samples);
  if (comparison.top1_agreement) print_agreement(comparison);
  fmt::print("\n{}\n", verdict(comparison));
  if (const std::optional<size_t> wrong = comparison.first_wrong_layer)
    fmt::print("Likely cause: {}.\n", comparison.layers[*wrong].cause->explanation);
}

void protect_inputs(const Arguments& arguments) {
  // In `--html photos/*.jpg` the page's name is forgotten, and the first photo takes its place.
  const std::string& page = arguments.html;
  if (std::error_code unreadable; std::filesystem::is_regular_file(page, unreadable) &&
                                  !base::has_ending(page, ".html") &&
                                  !base::has_ending(page, ".htm"))
    base::reject("{}: --html would overwrite this file; name a .html file", arguments.html);
}

Comparison measure(const Arguments& arguments) {
  const Model model =
      arguments.calibration_folder ? calibrate_model(arguments).model : load_model(arguments);
  Progress progress;
  return compare_files(model, arguments.inputs,
                       {.target = arguments.target.empty() ? "cpu" : arguments.target,
                        .reference = arguments.reference,
                        .device = device_choice(arguments),
                        .threads = arguments.threads,
                        .tolerance = arguments.tolerance,
                        .title = arguments.model,
                        .labels = load_labels(arguments, model.outputs()),
                        .image = {arguments.mean, arguments.deviation},
                        .progress = [&](size_t done, size_t total) { progress.show(done, total); },
                        .cores = arguments.cores});
}

void enforce(const Comparison& comparison) {
  if (comparison.first_wrong_layer || comparison.whole_run_differs)
    base::fail("{}: --strict allows no wrong layer. {}", comparison.model, verdict(comparison));
  if (!comparison.skipped.empty())
    base::fail("{}: --strict allows no skipped file", comparison.skipped[0].name);
}

}  // namespace

void compare(const Arguments& arguments) {
  protect_inputs(arguments);
  const Comparison comparison = measure(arguments);
  for (const auto& [name, reason] : comparison.skipped)
    fmt::print(stderr, "npuforge: skipped {}: {}\n", base::printable(name), reason);
  // The result comes first, so that a page that cannot be written does not lose a long run.
  if (arguments.json) {
    fmt::print("{}\n", to_json(comparison));
  } else {
    print(comparison);
  }
  if (!arguments.html.empty()) write_html(arguments.html, comparison);
  if (arguments.strict) enforce(comparison);
}

}  // namespace npuforge::cli
