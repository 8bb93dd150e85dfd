#include "npuforge/compare.h"

#include "api/compare/comparer.h"
#include "base/error.h"

namespace npuforge {
namespace {

/// Gives the sample with that index, or nothing to skip it.
using SampleReader = std::function<std::optional<Sample>(size_t)>;

/// Empty if every sample is skipped.
std::optional<Comparison> compare_each(const Model& model, size_t count, const SampleReader& read,
                                       CompareOptions options) {
  if (const double steps = options.tolerance.value_or(0); !(steps >= 0) || !std::isfinite(steps))
    base::reject("the tolerance must be 0 or more steps, not {}", steps);
  if (options.reference != "reference" && options.reference != "cpu")
    base::reject("the reference must be 'reference' or 'cpu', not '{}'", options.reference);
  options.threads = base::thread_count(options.threads);

  // Made only once there is a sample, so that a mistyped path is reported at once.
  std::optional<api::Comparer> comparer;
  for (size_t next = 0, reported = 0; next < count;) {
    std::vector<Sample> batch;
    do {
      if (std::optional<Sample> sample = read(next++)) batch.push_back(*std::move(sample));
    } while (next < count && std::ssize(batch) < options.threads);
    if (batch.empty() && !comparer) break;
    if (!comparer) {
      comparer.emplace(model.graph(), api::Programs::compile(model, options), options);
    }
    comparer->add(batch);
    while (options.progress && reported < next) options.progress(++reported, count);
  }
  if (!comparer) return std::nullopt;
  return std::move(*comparer).finish();
}

/// An error about a file starts with its path, which a SkippedSample has already.
std::string without_path(std::string_view message, const std::string& path) {
  if (message.starts_with(path + ": ")) message.remove_prefix(path.size() + 2);
  return std::string(message);
}

}  // namespace

Comparison compare(const Model& model, std::span<const Sample> samples,
                   const CompareOptions& options) {
  std::optional<Comparison> result = compare_each(
      model, samples.size(), [&](size_t index) { return samples[index]; }, options);
  if (!result) base::reject("a comparison needs at least one sample");
  return *std::move(result);
}

Comparison compare_files(const Model& model, std::span<const std::string> paths,
                         const CompareOptions& options) {
  const std::vector<TensorInfo> inputs = model.inputs();
  const std::vector<SampleFiles> files = find_samples(paths, inputs);
  std::vector<SkippedSample> skipped;
  const auto read = [&](size_t index) -> std::optional<Sample> {
    const std::vector<std::string>& its_paths = files[index].paths;
    Sample sample{its_paths.empty() ? "" : its_paths[0]};
    for (size_t i = 0; i < inputs.size(); ++i) {
      try {
        sample.inputs.push_back(read_input(its_paths[i], inputs[i], options.image));
      } catch (const Error& error) {
        if (!files[index].from_folder) throw;
        skipped.push_back({its_paths[i], without_path(error.what(), its_paths[i])});
        return std::nullopt;
      }
    }
    return sample;
  };
  std::optional<Comparison> result = compare_each(model, files.size(), read, options);
  if (!result) {
    base::reject("{}: {}; no other file in its folder can be read either", skipped.at(0).name,
                 skipped.at(0).reason);
  }
  result->skipped = std::move(skipped);
  return *std::move(result);
}

std::string_view name_of(Cause::Kind kind) {
  // clang-format off
  switch (kind) {
    case Cause::Kind::kSaturation: return "saturation";
    case Cause::Kind::kChannelSpread: return "channel_spread";
    case Cause::Kind::kMixedRanges: return "mixed_ranges";
    case Cause::Kind::kMultiplier: return "multiplier";
    case Cause::Kind::kOffset: return "offset";
    case Cause::Kind::kRounding: return "rounding";
    case Cause::Kind::kFloat16Overflow: return "fp16_overflow";
    case Cause::Kind::kUnknown: break;
  }
  // clang-format on
  return "unknown";
}

std::string verdict(const Comparison& comparison) {
  const auto steps = [](double count) {
    return fmt::format("{:.4g} step{}", count, count == 1 ? "" : "s");
  };
  if (const std::optional<size_t> index = comparison.first_wrong_layer) {
    const LayerComparison& layer = comparison.layers.at(*index);
    return fmt::format("The first wrong layer is {} ({} '{}'): by itself it is off by up to {}.",
                       *index, layer.op.type, layer.op.name, steps(layer.local_max_error));
  }
  if (comparison.whole_run_differs) {
    return "Each layer is right by itself, but the program in one piece gives other outputs: "
           "suspect the layouts and the memory between its layers.";
  }
  double worst = 0;
  for (const LayerComparison& layer : comparison.layers)
    worst = std::max(worst, layer.local_max_error);
  const auto on_npu = [](const LayerComparison& layer) { return layer.op.on_npu; };
  if (comparison.device != "cpu" && std::ranges::none_of(comparison.layers, on_npu))
    return "No layer is wrong, but none ran on the NPU.";
  const auto has_drifted = [](const OutputComparison& output) {
    return output.tensor.type == ElementType::kFloat32 && output.max_error >= 255;
  };
  if (worst <= comparison.tolerance && std::ranges::any_of(comparison.outputs, has_drifted)) {
    return "No layer is wrong by itself, but an output is off by its whole range or is no number: "
           "look for the layer at which the accumulated error jumps.";
  }
  if (worst == 0) return "No layer is wrong: each gives exactly the reference's values.";
  if (worst > comparison.tolerance) {
    return fmt::format(
        "Errors reach {}, but the model's branches, loops or variables hide which layer makes "
        "them.",
        steps(worst));
  }
  return fmt::format("No layer is wrong: by itself, each is within {} of the reference.",
                     steps(worst));
}

}  // namespace npuforge
