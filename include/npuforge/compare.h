// A target against the reference, layer by layer. Link npuforge::compare.
//
// Errors are counted in steps: the distance between two neighbouring values of an integer tensor.
// The step of a float tensor is 1/255 of the range of the reference's values, as if it had 8 bits.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "npuforge/io.h"
#include "npuforge/model.h"
#include "npuforge/session.h"

namespace npuforge {

/// One thing that harms a layer's numbers.
struct Cause {
  enum class Kind {
    kSaturation,     ///< values meet the ends of their type
    kChannelSpread,  ///< some channels' weights are far smaller than others'
    kMixedRanges,    ///< one scale serves values of very different sizes
    kMultiplier,     ///< the results are a multiple of the reference's
    kOffset,         ///< the results are the reference's plus a constant
    kRounding,       ///< no value is off by more than one step
    kUnknown,
    kFloat16Overflow,  ///< values are past 65504, which an NPU that computes in FP16 cannot hold
  };

  Kind kind = Kind::kUnknown;
  std::string explanation;  ///< the evidence and what to try, for the user
};

/// "saturation", "channel_spread", "mixed_ranges", "multiplier", "offset", "rounding", "unknown",
/// "fp16_overflow".
std::string_view name_of(Cause::Kind kind);

/// One operator of the model, over all samples.
struct LayerComparison {
  OperatorInfo op;
  TensorInfo output;            ///< its first
  std::vector<size_t> sources;  ///< the layers whose results it reads

  /// Its own error: the target's layer is given the reference's input.
  double local_max_error = 0;
  double local_mean_error = 0;
  /// The accumulated error: the target's layer is given the target's input.
  double max_error = 0;
  double mean_error = 0;
  double cosine = 1;

  /// The likely one, if `local_max_error` is above the tolerance.
  std::optional<Cause> cause;
  /// Weak spots in the model's own numbers, whichever target runs it.
  std::vector<Cause> warnings;
};

/// How many values were off by more than the bin before allows, and by at most `up_to` steps.
struct ErrorBin {
  double up_to = 0;
  uint64_t count = 0;
};

/// One output of the model, over all samples.
struct OutputComparison {
  TensorInfo tensor;
  double max_error = 0;
  double mean_error = 0;
  double cosine = 1;
  std::vector<ErrorBin> histogram;  ///< up to 0, 1, 2, 4, 8, ... steps, as far as errors go
};

/// The outputs for one sample.
struct SampleComparison {
  std::string name;
  double max_error = 0;
  double cosine = 1;  ///< the lowest among the outputs
  /// The index of the largest score, if the model has a `Comparison::class_output`.
  std::optional<size_t> reference_class;
  std::optional<size_t> target_class;
};

/// A file in a folder that could not be read.
struct SkippedSample {
  std::string name;
  std::string reason;
};

/// Bytes of an arena that hold one value from one moment to another, both included.
struct MemoryBlock {
  uint64_t offset = 0;
  uint64_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
  std::optional<size_t> layer;  ///< whose work writes it; none for an input of the model
};

/// A buffer whose bytes the layers take turns to use.
struct MemoryArena {
  std::string name;
  bool on_device = false;
  uint64_t bytes = 0;
  std::vector<MemoryBlock> blocks;
};

struct Comparison {
  std::string model;  ///< `CompareOptions::title`
  std::string target;
  std::string reference;
  std::string device;  ///< as `Session::device` names it
  double npu_mac_share = 0;
  double tolerance = 0;

  std::vector<LayerComparison> layers;
  /// The first that has a `cause`.
  std::optional<size_t> first_wrong_layer;
  /// The program, run in one piece, did not give the bytes that its layers gave one by one. With
  /// float layers, which round less often when joined, roundings are allowed for.
  bool whole_run_differs = false;

  /// These come from the program in one piece, as a Session runs it.
  std::vector<OutputComparison> outputs;
  std::vector<SampleComparison> samples;
  std::vector<SkippedSample> skipped;
  /// The first output that is one list of scores, as a classifier's is.
  std::optional<size_t> class_output;
  /// The share of the samples, from 0 to 1, to which both sides give the same class.
  std::optional<double> top1_agreement;
  /// A name for each class, or none.
  std::vector<std::string> labels;

  std::vector<MemoryArena> arenas;
  /// A moment is one host step or one NPU job. For each, the layer that it serves.
  std::vector<size_t> moments;
};

struct CompareOptions {
  std::string target = "cpu";
  /// "reference", or "cpu", whose tuned kernels give the same bytes far sooner.
  std::string reference = "reference";
  DeviceChoice device = DeviceChoice::kAuto;
  /// As `SessionOptions::threads`. The reference takes so many samples at once.
  int threads = 0;
  /// A layer is wrong if its own error is larger, in steps. The default is 1, since chips that
  /// round differently are one step apart, and 2 for per-channel weights on a Vivante NPU.
  std::optional<double> tolerance;
  /// What the report calls the model.
  std::string title;
  /// Class names, as `read_labels` gives them. They must fit the model's `class_output`.
  std::vector<std::string> labels;
  /// For `compare_files`.
  ImageOptions image;
  /// Called on the caller's thread after each sample, skipped ones included. What it throws ends
  /// the comparison.
  std::function<void(size_t done, size_t total)> progress;
  /// As `CompileOptions::cores`.
  int32_t cores = 1;
};

/// The bytes of each input of the model, for one run.
struct Sample {
  std::string name;
  std::vector<std::vector<uint8_t>> inputs;
};

/// Compiles `model` for the target and for the reference, and runs both on each sample.
Comparison compare(const Model& model, std::span<const Sample> samples,
                   const CompareOptions& options = {});

/// The same on files and folders, as `find_samples` takes them, read only when their turn comes.
/// An unreadable file in a folder is skipped. It is an Error if that leaves no sample, or if a file
/// that `paths` names itself is unreadable.
Comparison compare_files(const Model& model, std::span<const std::string> paths,
                         const CompareOptions& options = {});

/// What `npuforge compare --json` prints.
std::string to_json(const Comparison& comparison);

/// One page that needs no other file and no network.
std::string to_html(const Comparison& comparison);

/// Writes that page whole or not at all, and makes its folder if need be.
void write_html(const std::string& path, const Comparison& comparison);

/// The finding in one sentence, without the cause's explanation.
std::string verdict(const Comparison& comparison);

}  // namespace npuforge
