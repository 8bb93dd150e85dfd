// The waist of the compiler: plain records of what the NPU is to do, with no Graph in them.
//
// A *work* is one convolution, pass, pooling or upsampling of any size. tiling.h cuts it into
// *tiles*, which are works that fit one task, and task_encoder.h gives each its registers.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/window.h"
#include "targets/rockchip/hw/geometry.h"

namespace npuforge::rockchip::compile {

/// A place in device memory, before there are addresses. A Schedule hands out the blocks.
struct Address {
  uint32_t block = 0;
  int64_t offset = 0;

  Address operator+(int64_t bytes) const { return {block, offset + bytes}; }
  bool operator==(const Address&) const = default;
};

/// `count` rows, columns or channels from `first` on.
struct Span {
  int32_t first = 0;
  int32_t count = 0;

  int32_t end() const { return first + count; }
};

constexpr int32_t atom_channels(Precision type) { return kAtomBytes / bytes_of(type); }

/// Features in NC1HWC2, or a part of them. The images of a batch lie below each other.
struct Cube {
  Address address;
  Precision type = Precision::kInt8;
  int32_t height = 1;
  int32_t width = 1;
  int32_t channels = 1;
  int64_t row_pitch = kAtomBytes;
  int64_t surface_pitch = kAtomBytes;
  /// Plain NHWC instead, which only a direct convolution reads. The padding of its rows must hold
  /// the convolution's pad value.
  bool packed = false;

  /// Without an address, and with the vendor's pitches.
  static Cube dense(Precision type, int32_t height, int32_t width, int32_t channels);
  static Cube packed_image(Precision type, int32_t height, int32_t width, int32_t channels);

  int32_t surfaces() const { return packed ? 1 : surfaces_of(channels, type); }
  int64_t pixels() const { return int64_t{height} * width; }
  int64_t pixel_bytes() const { return packed ? channels * bytes_of(type) : kAtomBytes; }
  int64_t bytes() const { return surfaces() * surface_pitch; }

  Cube rows(Span span) const;
  Cube columns(Span span) const;
  /// `span` starts at a whole atom.
  Cube slice(Span span) const;
  /// The same pixels in rows of another length. No row may have a gap behind it.
  Cube with_width(int32_t new_width) const;
};

/// The stage BS, which adds and then multiplies, or BN, which multiplies and then adds. Numbers
/// are integers or floats as the work's input is.
struct Affine {
  std::optional<double> addend;
  std::optional<double> multiplier;
  int32_t shift = 0;           ///< of an integer product
  bool only_negative = false;  ///< other values are not multiplied
  bool relu = false;
  std::optional<double> ceiling;  ///< needs `relu`

  /// Operands for each channel, as `pack_operands` makes them. They replace those above.
  struct PerChannel {
    Address address;
    bool addends = false;
    bool weight_offsets = false;
    bool multipliers = false;
  } per_channel;
};

/// The stage EW.
struct Elementwise {
  /// The first five are the chip's codes.
  enum class Op : uint8_t { kMaximum, kMinimum, kAdd, kDivide, kSubtract, kMultiply };
  Op op = Op::kAdd;
  /// Of the output's size; or else `per_channel`, a single pixel whose atoms are adjacent.
  Cube operand;
  bool per_channel = false;
  /// An integer operand becomes (operand + offset) * scale / 2^shift.
  int32_t offset = 0;
  int32_t scale = 1;
  int32_t shift = 0;
  bool relu = false;
  std::optional<double> ceiling;
};

/// A function of -kReach to kReach, as two halves that share the value at 0. Beyond them it goes
/// on with a slope of scale / 2^shift.
struct Table {
  static constexpr int32_t kStepLog2 = 5;
  static constexpr int32_t kIntervals = 512;  ///< of each half
  static constexpr int32_t kReach = kIntervals << kStepLog2;
  struct Slope {
    int32_t scale = 0;
    int32_t shift = 0;
  };

  std::array<int16_t, 2 * kIntervals + 1> entries{};
  Slope below;
  Slope above;
};

/// Integers become value * scale / 2^shift + offset, and floats (value * scale + offset) / 2^shift.
struct OutputConverter {
  int32_t scale = 1;
  int32_t shift = 0;
  int32_t offset = 0;
};

/// In the order in which the DPU applies them.
struct Stages {
  Affine bs;
  Affine bn;
  std::optional<Elementwise> ew;
  std::shared_ptr<const Table> table;
  OutputConverter output;
};

/// How far the last window reaches past the input; 0 if it does not.
int32_t overhang(const kernels::WindowAxis& axis);

/// int8 to int8 or int32, or float16 to float16 or float32. The window has the cubes' sizes, and
/// its first and last position each touch the input.
struct Convolution {
  Cube input;
  Cube output;
  kernels::Window window;
  bool depthwise = false;
  Address weights;        ///< as `pack_weights` makes them
  int32_t pad_value = 0;  ///< of int8; floats are padded with 0
  /// Added to every int8 weight, unless BS has one for each channel.
  std::optional<int32_t> weight_offset;
  Stages stages;

  /// Every pixel by itself: a matrix product.
  static Convolution pointwise(const Cube& input, const Cube& output, Address weights);
};

/// The DPU alone, between cubes of one size.
struct Pass {
  Cube input;
  Cube output;
  Stages stages;
};

/// The maximum ignores padding, and the average counts it as zeros.
struct Pooling {
  Cube input;
  Cube output;
  kernels::Window window;
  bool average = false;
};

/// Repeats each pixel in two rows and two columns.
struct Upsampling {
  Cube input;
  Cube output;
};

/// One task. As a work it is run as it is, for the modes that no record above describes.
struct Registers {
  struct Reference {
    uint16_t offset;  ///< of the register that gets the address
    Address address;
  };

  uint32_t units = 0;
  RegisterValues values;
  std::vector<Reference> references;
  std::shared_ptr<const Table> table_to_load;

  /// An Error if the field cannot hold the value.
  void set(const Field& field, int64_t meaning);
  void point(const Field& field, Address address);
};

using Work = std::variant<Convolution, Pass, Pooling, Upsampling, Registers>;

/// How many output channels a convolution computes at once. It writes whole groups.
constexpr int32_t group_channels(Precision input, bool depthwise) {
  return (depthwise ? 64 : 32) / bytes_of(input);
}

/// The cubes that a work reads and writes, with the padding channels that it touches too.
std::vector<Cube> cubes_of(const Work& work);

}  // namespace npuforge::rockchip::compile
