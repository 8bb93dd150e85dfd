// Operations on stored values of any type. They ignore a tensor's scales: where a zero point
// matters it is an input of one element, which only int8 may have other than 0.
//
// An integer result that leaves its type, or an index outside its tensor, is a fault of the run.
// Enumerations are stored by number: only append.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

namespace npuforge::ir {

/// A convolution over two or three axes whose sums are its output. Inputs: image, weights, one bias
/// or one for each output channel, and the zero points of image and weights. Floats may have
/// narrower weights. Each list has one value for each axis.
struct Convolution {
  static constexpr std::string_view kName = "CONVOLUTION";
  enum class Form : uint8_t {
    kDense,       ///< weights [output channel, taps..., input channel]
    kDepthwise,   ///< weights [taps..., input channel, multiplier]
    kTransposed,  ///< weights as kDense. The padding is added to the output, and may be negative
  };
  Form form = Form::kDense;
  std::vector<int32_t> stride;
  std::vector<int32_t> dilation;
  std::vector<int32_t> pad_before;
  std::vector<int32_t> pad_after;
  /// A clamp of float results, which NaN passes.
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  void attributes(auto& visit) {
    visit("form", form);
    visit("stride", stride);
    visit("dilation", dilation);
    visit("pad_before", pad_before);
    visit("pad_after", pad_after);
    visit("min", min);
    visit("max", max);
  }
};

/// Inputs: [batch, rows, depth], [batch, depth, columns], and their zero points.
struct MatrixProduct {
  static constexpr std::string_view kName = "MATMUL";
  void attributes(auto& /*visit*/) {}
};

/// How a window moves over an image. Each pair is (rows, columns).
struct Sliding {
  std::array<int32_t, 2> stride{1, 1};
  std::array<int32_t, 2> dilation{1, 1};
  std::array<int32_t, 2> pad_before{0, 0};
  std::array<int32_t, 2> pad_after{0, 0};

  void attributes(auto& visit) {
    visit("stride", stride);
    visit("dilation", dilation);
    visit("pad_before", pad_before);
    visit("pad_after", pad_after);
  }
};

/// The largest or the mean of the values inside the image. The mean has two more inputs, the zero
/// points of image and output, and divides integers by a 31-bit reciprocal.
struct Pool2d {
  static constexpr std::string_view kName = "POOL_2D";
  bool average = false;
  std::array<int32_t, 2> size{1, 1};
  Sliding sliding;
  bool ignore_nan = false;

  void attributes(auto& visit) {
    visit("average", average);
    visit("size", size);
    sliding.attributes(visit);
    visit("ignore_nan", ignore_nan);
  }
};

/// The unscaled Fourier transform of each plane of [batch, rows, columns], whose sides are powers
/// of two. Inputs and outputs are a real and an imaginary part. With a real input alone, the
/// outputs have only columns / 2 + 1 columns.
struct Fourier {
  static constexpr std::string_view kName = "FFT_2D";
  bool inverse = false;
  bool magnitudes = false;  ///< every factor loses its sign, which bounds the rounding error

  void attributes(auto& visit) {
    visit("inverse", inverse);
    visit("magnitudes", magnitudes);
  }
};

/// Leaves `axis` with one element. Of bools, the minimum is "all" and the maximum "any".
struct Reduce {
  static constexpr std::string_view kName = "REDUCE";
  enum class Fold : uint8_t { kSum, kProduct, kMaximum, kMinimum };
  Fold fold = Fold::kSum;
  int32_t axis = 0;
  bool ignore_nan = false;

  void attributes(auto& visit) {
    visit("fold", fold);
    visit("axis", axis);
    visit("ignore_nan", ignore_nan);
  }
};

/// Output position o of an axis lies at (o * denominator + offset) / numerator in the input, and
/// the last at `border` / numerator past the input's last. Each pair is (rows, columns). Bilinear
/// integers are left multiplied by both numerators.
struct Resize {
  static constexpr std::string_view kName = "RESIZE";
  bool bilinear = false;
  std::array<int32_t, 2> numerator{1, 1};
  std::array<int32_t, 2> denominator{1, 1};
  std::array<int32_t, 2> offset{0, 0};
  std::array<int32_t, 2> border{0, 0};

  void attributes(auto& visit) {
    visit("bilinear", bilinear);
    visit("numerator", numerator);
    visit("denominator", denominator);
    visit("offset", offset);
    visit("border", border);
  }
};

/// A copy. It is the only operation that may read or write a variable.
struct Identity {
  static constexpr std::string_view kName = "IDENTITY";
  void attributes(auto& /*visit*/) {}
};

/// `size` elements along each axis, `step` apart. No steps are steps of 1.
struct Slice {
  static constexpr std::string_view kName = "SLICE";
  std::vector<int32_t> start;
  std::vector<int32_t> size;
  std::vector<int32_t> step;

  void attributes(auto& visit) {
    visit("start", start);
    visit("size", size);
    visit("step", step);
  }
};

struct Reverse {
  static constexpr std::string_view kName = "REVERSE";
  int32_t axis = 0;

  void attributes(auto& visit) { visit("axis", axis); }
};

struct Tile {
  static constexpr std::string_view kName = "TILE";
  std::vector<int32_t> multiples;

  void attributes(auto& visit) { visit("multiples", multiples); }
};

/// Inputs: values [batch, rows, channels], and int32 row numbers [batch, count].
struct Gather {
  static constexpr std::string_view kName = "GATHER";
  void attributes(auto& /*visit*/) {}
};

/// Inputs: as Gather's, then the rows [batch, count, channels] that replace those. Naming a row
/// twice is a fault.
struct Scatter {
  static constexpr std::string_view kName = "SCATTER";
  void attributes(auto& /*visit*/) {}
};

}  // namespace npuforge::ir
