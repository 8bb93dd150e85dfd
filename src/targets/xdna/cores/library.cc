// The library's kernels: their names, ports and sizes. The arithmetic is in kernels/pixels.
#include <algorithm>

#include "base/error.h"
#include "kernels/pixels/pixel_kernels.h"
#include "npuforge/host_kernel.h"

namespace npuforge {
namespace {

using enum ElementType;
using kernels::Channels;
using kernels::in_all_channels;
using kernels::pixel_kernels;
using kernels::Threshold;
using Ports = std::vector<KernelPort>;

constexpr const char* kLength = "nbytes";

/// A call whose buffers are known to hold `count` elements.
struct Line {
  const KernelCall& call;
  size_t count;

  const uint8_t* in(size_t index = 0) const { return call.buffers[index].data(); }
  uint8_t* out() const { return call.buffers.back().data(); }
  /// The words after the length.
  std::span<const uint32_t> words() const { return call.words.subspan(1); }
  uint8_t byte(size_t index) const { return static_cast<uint8_t>(words()[index]); }
  int16_t half(size_t index) const { return static_cast<int16_t>(words()[index]); }
  Channels channels(size_t first, size_t given = 4) const {
    Channels all = 0;
    for (size_t index = 0; index < given; ++index)
      all |= Channels{byte(first + index)} << 8 * index;
    return all;
  }
};

using LineFunction = void (*)(const Line&);

/// What a kernel's first parameter counts, and the bytes of one element.
struct Form {
  size_t inputs = 1;
  size_t in_bytes = 1;
  size_t out_bytes = 1;
  size_t length_per_element = 1;
};

constexpr Form kUnary{};
constexpr Form kBinary{.inputs = 2};
constexpr Form kToRgba{.out_bytes = 4};
constexpr Form kFromRgbaBytes{.in_bytes = 4, .length_per_element = 4};
constexpr Form kFromRgbaPixels{.in_bytes = 4};

Ports buffer_ports(size_t inputs) {
  Ports ports;
  for (size_t index = 1; index <= inputs; ++index)
    ports.push_back({inputs == 1 ? "in_buffer" : fmt::format("in_buffer{}", index)});
  ports.push_back({"out_buffer"});
  return ports;
}

Ports ports_of(ElementType type, std::initializer_list<const char*> names, Ports before = {}) {
  for (const char* name : names) before.push_back({name, type});
  return before;
}

void check_room(const KernelCall& call, const Form& form, size_t count, const char* reason) {
  for (size_t index = 0; index <= form.inputs; ++index) {
    const size_t needed = count * (index < form.inputs ? form.in_bytes : form.out_bytes);
    if (needed > call.buffers[index].size())
      base::reject("{} is {}, which needs {} bytes of {}, but that has {}", reason,
                   count * form.length_per_element, needed, buffer_ports(form.inputs)[index].name,
                   call.buffers[index].size());
  }
}

HostKernel line_kernel(std::string name, const Form& form, Ports parameters,
                       LineFunction function) {
  parameters.insert(parameters.begin(), {kLength, kUint32});
  const auto run = [form, function](const KernelCall& call) {
    if (call.words[0] % form.length_per_element != 0)
      base::reject("{} is {}, but a pixel has {} bytes", kLength, call.words[0],
                   form.length_per_element);
    const size_t count = call.words[0] / form.length_per_element;
    check_room(call, form, count, kLength);
    function({call, count});
  };
  return {std::move(name), buffer_ports(form.inputs), std::move(parameters),
          [run] { return KernelFunction(run); },
          [form](std::span<const size_t> inputs) {
            return std::vector{inputs[0] / form.in_bytes * form.out_bytes};
          }};
}

template <Channels kFlip, Channels kAddend>
void flip_and_add(const Line& line) {
  pixel_kernels().flip_and_add(line.in(), line.out(), line.count, kFlip, kAddend);
}

void plus_n(const Line& line) {
  pixel_kernels().flip_and_add(line.in(), line.out(), line.count, 0, in_all_channels(line.byte(0)));
}

template <auto kKernel>
void unary(const Line& line) {
  (pixel_kernels().*kKernel)(line.in(), line.out(), line.count);
}

template <auto kKernel>
void binary(const Line& line) {
  (pixel_kernels().*kKernel)(line.in(0), line.in(1), line.out(), line.count);
}

template <auto kFunction>
void plain(const Line& line) {
  kFunction(line.in(), line.out(), line.count);
}

void in_range(const Line& line) {
  pixel_kernels().in_range(line.in(), line.out(), line.count, line.byte(0), line.byte(1));
}

/// OpenCV's types of threshold.
enum ThresholdType : uint8_t {
  kToMaximum,
  kToMaximumInverted,
  kTruncate,
  kToZero,
  kToZeroInverted
};

void threshold(const Line& line, Channels limit, Channels maximum, uint8_t type) {
  constexpr Threshold::Arm kZero{}, kSame{.keep = in_all_channels(0xFF)};
  Threshold rule{limit, {.set = limit}, kSame};
  if (type == kToMaximum) rule = {limit, {.set = maximum}, kZero};
  if (type == kToMaximumInverted) rule = {limit, kZero, {.set = maximum}};
  if (type == kToZero) rule = {limit, kSame, kZero};
  if (type == kToZeroInverted) rule = {limit, kZero, kSame};
  pixel_kernels().threshold(line.in(), line.out(), line.count, rule);
}

/// The threshold inside AMD's prebuilt applications has its arms the other way round.
uint8_t with_arms_swapped(uint8_t type) {
  constexpr uint8_t kSwapped[] = {kToMaximumInverted, kToMaximum, kTruncate, kToZeroInverted,
                                  kToZero};
  return type < std::size(kSwapped) ? kSwapped[type] : type;
}

template <bool kPrebuilt>
void threshold_gray(const Line& line) {
  threshold(line, in_all_channels(line.byte(0)), in_all_channels(line.byte(1)),
            kPrebuilt ? with_arms_swapped(line.byte(2)) : line.byte(2));
}

template <bool kPrebuilt>
void threshold_rgba(const Line& line) {
  uint8_t type = line.byte(8);
  // Riallto's ThresholdRgba does not invert for type 1.
  if (!kPrebuilt && type == kToMaximumInverted) type = kToMaximum;
  threshold(line, line.channels(0), line.channels(4), kPrebuilt ? with_arms_swapped(type) : type);
}

void threshold_rgb(const Line& line) {
  threshold(line, line.channels(0, 3), in_all_channels(255), kToMaximum);
}

/// Riallto's vector kernels truncate where its scalar ones round, and drop low bits of weights.
enum class Arithmetic { kVector, kScalar };

template <Arithmetic kArithmetic>
void weighted_sum(const Line& line) {
  kernels::WeightedSum sum{line.half(0), line.half(1), line.byte(2)};
  if (kArithmetic == Arithmetic::kScalar) sum = {sum.alpha, sum.beta, 8192, line.byte(2)};
  pixel_kernels().weighted_sum(line.in(0), line.in(1), line.out(), line.count, sum);
}

Ports filter_ports() {
  Ports ports;
  for (int tap = 0; tap < 9; ++tap)
    ports.push_back({fmt::format("coeff_{}_{}", tap / 3, tap % 3), kInt16});
  return ports;
}

/// The words are weights with 12 bits of fraction.
kernels::Filter3x3 filter_of(std::span<const uint32_t> words, Arithmetic arithmetic) {
  const bool scalar = arithmetic == Arithmetic::kScalar;
  kernels::Filter3x3 filter{.bias = scalar ? 2048 : 0, .shift = scalar ? 12 : 4};
  for (size_t tap = 0; tap < filter.weights.size(); ++tap)
    filter.weights[tap] =
        static_cast<int16_t>(static_cast<int16_t>(words[tap]) >> (scalar ? 0 : 8));
  return filter;
}

void filter_three_lines(const Line& line) {
  const uint8_t* const lines[] = {line.in(0), line.in(1), line.in(2)};
  pixel_kernels().filter(lines, line.out(), line.count,
                         filter_of(line.words(), Arithmetic::kVector));
}

/// Takes a frame line by line, and so answers one line late.
class FrameFilter {
 public:
  FrameFilter(size_t width, size_t height, Arithmetic arithmetic)
      : width_(width), height_(height), arithmetic_(arithmetic), recent_(3 * width) {}

  void operator()(const KernelCall& call) {
    check_room(call, kUnary, width_, "the width of a line");
    std::copy_n(call.buffers[0].data(), width_, line(row_));
    // Above the first line, the second one is mirrored.
    const uint8_t* const lines[] = {line(row_ < 2 ? row_ : row_ - 2), line(row_ - (row_ > 0)),
                                    line(row_)};
    pixel_kernels().filter(lines, call.buffers[1].data(), width_,
                           filter_of(call.words, arithmetic_));
    row_ = (row_ + 1) % height_;
  }

 private:
  uint8_t* line(size_t row) { return &recent_[row % 3 * width_]; }

  size_t width_;
  size_t height_;
  Arithmetic arithmetic_;
  std::vector<uint8_t> recent_;
  size_t row_ = 0;
};

HostKernel frame_filter(size_t width, size_t height, Arithmetic arithmetic) {
  return {fmt::format("filter2d_{}p{}", height, arithmetic == Arithmetic::kScalar ? "_scalar" : ""),
          buffer_ports(1), filter_ports(),
          [=] { return KernelFunction(FrameFilter(width, height, arithmetic)); },
          [](std::span<const size_t> inputs) { return std::vector{inputs[0]}; }};
}

std::vector<HostKernel> make_library() {
  using kernels::PixelKernels;
  const Ports sum = ports_of(kUint8, {"gamma"}, ports_of(kInt16, {"alpha", "beta"}));
  const Ports gray = ports_of(kUint8, {"thresh_val", "max_val", "threshold_type"});
  const Ports rgba =
      ports_of(kUint8, {"thresholdValue1", "thresholdValue2", "thresholdValue3", "thresholdValue4",
                        "maxValue1", "maxValue2", "maxValue3", "maxValue4", "threshold_type"});

  std::vector<HostKernel> all;
  const auto add = [&](const char* name, const Form& form, LineFunction function,
                       Ports ports = {}) {
    all.push_back(line_kernel(name, form, std::move(ports), function));
  };
  add("plusone", kUnary, flip_and_add<0, in_all_channels(1)>);
  add("plusn", kUnary, plus_n, {{"n"}});
  add("inverse", kUnary, flip_and_add<in_all_channels(0xFF), 0>);
  add("rgba_inverse", kUnary, flip_and_add<in_all_channels(0xFF), 0x01000000>);
  for (const char* name : {"bitwiseand", "bitwiseand_scalar"})
    add(name, kBinary, binary<&PixelKernels::bitwise_and>);
  for (const char* name : {"bitwiseOr", "bitwiseor_scalar"})
    add(name, kBinary, binary<&PixelKernels::bitwise_or>);
  add("in_range", kUnary, in_range, ports_of(kUint8, {"range_low", "range_high"}));
  add("rgba_rtp_thresh", kUnary, threshold_rgb,
      ports_of(kUint8, {"r_thresh", "g_thresh", "b_thresh"}));
  add("threshold_grayscale", kUnary, threshold_gray<false>, gray);
  add("thresholdRgba", kUnary, threshold_rgba<false>, rgba);
  for (const char* name : {"gray2rgba", "gray2rgba_scalar"})
    add(name, kToRgba, unary<&PixelKernels::gray_to_rgba>);
  add("rgba2gray", kFromRgbaBytes, unary<&PixelKernels::rgba_to_gray>);
  add("rgba2gray_scalar", kFromRgbaPixels, plain<kernels::rgba_to_precise_gray>);
  add("rgba2hue", kFromRgbaBytes, unary<&PixelKernels::rgba_to_hue>);
  add("rgba2hue_scalar", kFromRgbaPixels, plain<kernels::rgba_to_precise_hue>);
  for (const char* name : {"median", "median_scalar"})
    add(name, kUnary, unary<&PixelKernels::median>);
  add("addWeighted", kBinary, weighted_sum<Arithmetic::kVector>, sum);
  add("addweighted_scalar", kBinary, weighted_sum<Arithmetic::kScalar>, sum);
  for (const Arithmetic arithmetic : {Arithmetic::kVector, Arithmetic::kScalar}) {
    all.push_back(frame_filter(1280, 720, arithmetic));
    all.push_back(frame_filter(1920, 1080, arithmetic));
  }

  add("prebuilt_threshold", kUnary, threshold_gray<true>, gray);
  add("prebuilt_threshold_rgba", kUnary, threshold_rgba<true>, rgba);
  add("filter2d_lines", {.inputs = 3}, filter_three_lines, filter_ports());
  return all;
}

}  // namespace

std::span<const HostKernel> library_kernels() {
  static const std::vector<HostKernel> library = make_library();
  return library;
}

}  // namespace npuforge
