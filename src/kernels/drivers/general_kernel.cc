// The tuned GeneralConvolution. Each task packs as many columns of the weights as fit the
// second-level cache, then takes tiles of pixels through them. Nothing is kept between runs: a
// packed copy of all weights would cost more in page faults than packing them again does.
#include <atomic>
#include <cstring>
#include <optional>

#include "kernels/drivers/panels.h"
#include "kernels/drivers/tap_regions.h"
#include "kernels/drivers/tile_arithmetic.h"
#include "numeric/element_type.h"

namespace npuforge::kernels {
namespace {

using enum ElementType;
using Form = GeneralConvolution::Form;

constexpr size_t kPackedBytes = 128 << 10;
/// Widening can multiply the size of an operand. Beyond this the twin, which needs no memory, runs.
constexpr double kMostScratchBytes = 2e9;

/// The type whose sums are good enough. Those of integers are exact within the output's range.
std::optional<ElementType> sum_type_for(const GeneralConvolution& c) {
  if (numeric::is_float(c.output_type)) return c.output_type == kFloat64 ? kFloat64 : kFloat32;
  if (c.output_type != kInt32 && c.output_type != kInt48) return std::nullopt;
  const bool bytes = size_of(c.input_type) == 1 && size_of(c.weight_type) == 1;
  return bytes && c.output_type == kInt32 && c.form != Form::kDepthwise ? kInt32 : kFloat64;
}

double largest_difference(ElementType type, double zero_point) {
  const numeric::IntegerRange range = numeric::range_of(type);
  return std::max(static_cast<double>(range.highest) - zero_point,
                  zero_point - static_cast<double>(range.lowest));
}

class TiledKernel final : public GeneralKernel {
 public:
  TiledKernel(const GeneralConvolution& convolution, ElementType sum_type, Workspace& workspace,
              InstructionSet set)
      : c_(convolution),
        regions_(convolution),
        math_(sum_type, set),
        workspace_(workspace),
        depthwise_(c_.form == Form::kDepthwise),
        taps_(volume(c_, &WindowAxis::taps)),
        most_terms_(regions_.most_taps() * (depthwise_ ? 1 : c_.input_channels)),
        tap_steps_(depthwise_ ? 1
                              : base::ceil_div<size_t>(c_.input_channels, math_.values_per_lane())),
        panel_bytes_(taps_ * tap_steps_ * kPanelBytes),
        pixel_bytes_((depthwise_ ? c_.output_channels : tap_steps_) * math_.lane_bytes()),
        input_pixels_(c_.batches * volume(c_, &WindowAxis::input)),
        output_pixels_(c_.batches * volume(c_, &WindowAxis::output)),
        weight_sets_(c_.form == Form::kMatrices ? c_.batches : 1),
        decodes_input_(!math_.takes_as_stored(c_.input_type) ||
                       (depthwise_ && (c_.input_channels != c_.output_channels ||
                                       pixel_bytes_ % kPanelBytes != 0))),
        scheduler_(workspace, 2.0 * static_cast<double>(output_pixels_) * c_.output_channels *
                                  static_cast<double>(regions_.most_taps() * tap_steps_)),
        groups_(c_.output_channels,
                std::max<size_t>(kPackedBytes / panel_bytes_, 1) * math_.panel_columns(),
                math_.panel_columns()) {
    const size_t threads = workspace.threads();
    const size_t tasks = weight_sets_ * groups_.parts();
    shares_ = tasks % threads == 0 || tasks >= 4 * threads ? 1 : threads;
    const size_t panels = groups_.part_size() / math_.panel_columns();
    stretches_ = scheduler_.reserve<Stretch>(regions_.most_taps());
    biases_ = scheduler_.reserve<uint8_t>(panels * kPanelBytes);
    panels_ = scheduler_.reserve<uint8_t>(panels * panel_bytes_);
    if (c_.output_type != sum_type) {
      sums_ = scheduler_.reserve<uint8_t>(kTileRows * panels * kPanelBytes);
    }
    if (!math_.takes_as_stored(c_.weight_type)) staged_ = scheduler_.reserve<uint8_t>(panel_bytes_);
    if (decodes_input_) {
      decoded_ = scheduler_.reserve<uint8_t>(input_pixels_ * pixel_bytes_ + kPanelBytes);
    }
  }

  bool run(const ConvolutionOperands& operands) const override {
    if (products_may_overflow(operands)) return convolve(c_, operands);
    const uint8_t* input = decodes_input_ ? decode_input(operands) : operands.input;
    std::atomic<bool> in_range = true;
    scheduler_.run(weight_sets_ * groups_.parts() * shares_, [&](size_t index, uint8_t* scratch) {
      const size_t group = index / shares_;
      const Task task{
          operands,       input, scratch, groups_[group % groups_.parts()], group / groups_.parts(),
          index % shares_};
      depthwise_ || c_.form == Form::kMatrices ? pack_rows(task) : pack_filters(task);
      pack_biases(task);
      if (!multiply(task)) in_range = false;
    });
    return in_range && (math_.sum_type() != kInt32 || biases_did_not_wrap(operands));
  }

 private:
  struct Task {
    const ConvolutionOperands& operands;
    const uint8_t* input;
    uint8_t* scratch;
    Range columns;
    size_t weight_set;
    size_t share;  ///< of the pixels
  };

  /// If they cannot, only the bias remains to be checked.
  bool products_may_overflow(const ConvolutionOperands& operands) const {
    if (numeric::is_float(c_.output_type)) return false;
    const double largest = largest_difference(c_.input_type, operands.input_zero_point) *
                           largest_difference(c_.weight_type, operands.weight_zero_point);
    return largest * static_cast<double>(most_terms_) >
           static_cast<double>(numeric::range_of(c_.output_type).highest);
  }

  /// All workers share the copy, which lies in the first one's scratch.
  const uint8_t* decode_input(const ConvolutionOperands& operands) const {
    const size_t channels = c_.input_channels;
    const ElementRows input{c_.input_type, operands.input_zero_point, operands.input, channels};
    uint8_t* const decoded = decoded_.in(workspace_.scratch(0));
    const Partition blocks(input_pixels_, kPackedBytes / pixel_bytes_);
    scheduler_.run(blocks.parts(), [&](size_t block, uint8_t* /*scratch*/) {
      const Range pixels = blocks[block];
      uint8_t* const to = decoded + pixels.begin * pixel_bytes_;
      math_.decode(input.from(pixels.begin, 0), {pixels.size(), channels}, to, pixel_bytes_);
      if (!depthwise_ || c_.output_channels == c_.input_channels) return;
      for (size_t pixel = 0; pixel < pixels.size(); ++pixel) {
        if (math_.lane_bytes() == sizeof(float)) {
          repeat_channels<float>(to + pixel * pixel_bytes_);
        } else {
          repeat_channels<double>(to + pixel * pixel_bytes_);
        }
      }
    });
    return decoded;
  }

  /// Gives each output channel a copy of its input channel, in place.
  template <typename Lane>
  void repeat_channels(uint8_t* pixel) const {
    const size_t copies = c_.output_channels / c_.input_channels;
    auto* const lanes = reinterpret_cast<Lane*>(pixel);
    for (size_t channel = c_.input_channels; channel-- > 0;) {
      std::fill_n(lanes + channel * copies, copies, Lane{lanes[channel]});
    }
  }

  /// Calls `body(column, count, panel)` for each panel of a task.
  void for_each_panel(const Task& task, const auto& body) const {
    uint8_t* panel = panels_.in(task.scratch);
    for (size_t column = task.columns.begin; column < task.columns.end; panel += panel_bytes_) {
      const size_t count = std::min(math_.panel_columns(), task.columns.end - column);
      body(column, count, panel);
      column += count;
    }
  }

  ElementRows weights_of(const Task& task, size_t stride) const {
    return {c_.weight_type, task.operands.weight_zero_point, task.operands.weights, stride};
  }

  /// For weights [step][output channel]. Going a few rows at a time reads memory nearly in order.
  void pack_rows(const Task& task) const {
    constexpr size_t kBandRows = 16;
    const size_t rows = depthwise_ ? taps_ : c_.input_channels;
    const ElementRows weights =
        weights_of(task, c_.output_channels).from(task.weight_set * rows, 0);
    for (size_t row = 0; row < rows; row += kBandRows) {
      for_each_panel(task, [&](size_t column, size_t count, uint8_t* panel) {
        math_.pack_rows(weights.from(row, column), {std::min(kBandRows, rows - row), count},
                        panel + row / math_.values_per_lane() * kPanelBytes);
      });
    }
  }

  /// For weights [output channel][tap][input channel].
  void pack_filters(const Task& task) const {
    const size_t channels = c_.input_channels;
    const size_t steps = taps_ * tap_steps_;
    for_each_panel(task, [&](size_t column, size_t count, uint8_t* panel) {
      const ElementRows filters = weights_of(task, channels).from(column * taps_, 0);
      const uint8_t* lanes = filters.data;
      if (!math_.takes_as_stored(c_.weight_type)) {
        uint8_t* const staged = staged_.in(task.scratch);
        if (channels % math_.values_per_lane() != 0) std::memset(staged, 0, panel_bytes_);
        math_.decode(filters, {count * taps_, channels}, staged, pixel_bytes_);
        lanes = staged;
      }
      transpose_to_panel({lanes, steps * math_.lane_bytes()}, {count, steps}, math_.lane_bytes(),
                         panel);
    });
  }

  void pack_biases(const Task& task) const {
    uint8_t* const lanes = biases_.in(task.scratch);
    std::memset(lanes, 0, groups_.part_size() * math_.lane_bytes());
    if (c_.biases == 0) return;
    const ElementRows all{c_.output_type, 0, task.operands.biases, c_.biases == 1 ? 0U : 1U};
    const ElementRows biases = all.from(task.columns.begin, 0);
    const Extent extent{task.columns.size(), 1};
    if (math_.sum_type() != kInt32) return math_.decode(biases, extent, lanes, math_.lane_bytes());
    copy_rows({biases.data, 4 * biases.stride}, {extent.rows, 4}, lanes, 4);
  }

  bool multiply(const Task& task) const {
    Stretch* const stretches = stretches_.in(task.scratch);
    const bool clamps = numeric::is_float(c_.output_type);
    Tile tile{.columns = task.columns.size(),
              .stretches = stretches,
              .panels = panels_.in(task.scratch),
              .panel_stride = panel_bytes_,
              .biases = biases_.in(task.scratch),
              .min = clamps ? c_.min : -INFINITY,
              .max = clamps ? c_.max : INFINITY};
    bool in_range = true;
    for (size_t index = 0; index < regions_.size(); ++index) {
      const Region region = regions_[index];
      const size_t pixels =
          c_.batches / weight_sets_ * region[0]->count * region[1]->count * region[2]->count;
      // Regions of one tile go to each share in turn.
      const size_t share = (task.share + index) % shares_;
      const size_t tiles = base::ceil_div(pixels, kTileRows);
      const size_t begin = tiles * share / shares_ * kTileRows;
      const size_t end = std::min(tiles * (share + 1) / shares_ * kTileRows, pixels);
      if (begin >= end) continue;
      tile.stretch_count =
          regions_.list_stretches(region, pixel_bytes_, tap_steps_, !depthwise_, stretches);
      RegionWalk walk(c_.axes, region, task.weight_set * pixels + begin);
      in_range &= multiply_pixels(task, walk, end - begin, tile);
    }
    return in_range;
  }

  bool multiply_pixels(const Task& task, RegionWalk& walk, size_t pixels, Tile& tile) const {
    const size_t element_bytes = size_of(c_.output_type);
    const size_t output_stride = c_.output_channels * element_bytes;
    const size_t sums_stride = groups_.part_size() * math_.lane_bytes();
    const uint8_t* input = task.input + (depthwise_ ? task.columns.begin * math_.lane_bytes() : 0);
    uint8_t* const output = task.operands.output + task.columns.begin * element_bytes;
    const bool direct = c_.output_type == math_.sum_type();
    const auto loop = depthwise_ ? math_.loops().multiply_lanes : math_.loops().multiply;
    bool in_range = true;
    for (; pixels > 0; pixels -= tile.rows) {
      tile.rows = std::min(pixels, kTileRows);
      uint8_t* outputs[kTileRows] = {};
      for (size_t row = 0; row < tile.rows; ++row, walk.advance()) {
        tile.left[row] = input + walk.input() * pixel_bytes_;
        outputs[row] = output + walk.output() * output_stride;
        tile.sums[row] = direct ? outputs[row] : sums_.in(task.scratch) + row * sums_stride;
      }
      for (size_t row = tile.rows; row < kTileRows; ++row) {
        tile.left[row] = tile.left[row - 1];
        tile.sums[row] = tile.sums[row - 1];
      }
      loop(tile);
      for (size_t row = 0; !direct && row < tile.rows; ++row) {
        in_range &= math_.store(tile.sums[row], tile.columns, c_.output_type, outputs[row]);
      }
    }
    return in_range;
  }

  /// The sum of products fits 32 bits, so adding the bias wrapped just if taking it off again does.
  bool biases_did_not_wrap(const ConvolutionOperands& operands) const {
    if (c_.biases == 0) return true;
    const size_t bias_stride = c_.biases == 1 ? 0 : sizeof(int32_t);
    const uint8_t* output = operands.output;
    bool wrapped = false;
    for (size_t pixel = 0; pixel < output_pixels_; ++pixel) {
      for (int32_t channel = 0; channel < c_.output_channels; ++channel, output += 4) {
        int32_t sum = 0;
        wrapped |= __builtin_sub_overflow(
            base::load<int32_t>(output),
            base::load<int32_t>(operands.biases + channel * bias_stride), &sum);
      }
    }
    return !wrapped;
  }

  GeneralConvolution c_;
  TapRegions regions_;
  TileArithmetic math_;
  Workspace& workspace_;
  bool depthwise_;
  size_t taps_;
  size_t most_terms_;  ///< of one sum
  size_t tap_steps_;
  size_t panel_bytes_;
  size_t pixel_bytes_;  ///< of the input, as it is multiplied
  size_t input_pixels_;
  size_t output_pixels_;
  size_t weight_sets_;
  bool decodes_input_;
  Scheduler scheduler_;
  Partition groups_;  ///< of the output channels
  size_t shares_;
  ScratchArray<Stretch> stretches_;
  ScratchArray<uint8_t> biases_;
  ScratchArray<uint8_t> panels_;
  ScratchArray<uint8_t> sums_;
  ScratchArray<uint8_t> staged_;
  ScratchArray<uint8_t> decoded_;
};

class PlainKernel final : public GeneralKernel {
 public:
  explicit PlainKernel(const GeneralConvolution& convolution) : convolution_(convolution) {}

  bool run(const ConvolutionOperands& operands) const override {
    return convolve(convolution_, operands);
  }

 private:
  GeneralConvolution convolution_;
};

}  // namespace

std::unique_ptr<GeneralKernel> make_kernel(const GeneralConvolution& convolution,
                                           Workspace& workspace, InstructionSet set) {
  const GeneralConvolution& c = convolution;
  const bool depthwise = c.form == Form::kDepthwise;
  const double tap_terms = depthwise ? 1 : c.input_channels;
  const double panel = static_cast<double>(volume(c, &WindowAxis::taps)) * tap_terms * kPanelBytes;
  const double input = static_cast<double>(volume(c, &WindowAxis::input)) * c.batches *
                       (depthwise ? c.output_channels : c.input_channels) * sizeof(double);
  const std::optional<ElementType> sum_type = sum_type_for(c);
  if (!sum_type || panel + input > kMostScratchBytes) return std::make_unique<PlainKernel>(c);
  return std::make_unique<TiledKernel>(c, *sum_type, workspace, set);
}

}  // namespace npuforge::kernels
