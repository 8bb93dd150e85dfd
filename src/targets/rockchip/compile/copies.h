// Works that move int8 or float16 values and change none. Where a cube holds several `images`,
// they lie below each other.
#pragma once

#include <array>
#include <span>

#include "targets/rockchip/compile/schedule.h"

namespace npuforge::rockchip::compile {

Cube image_of(const Cube& cube, int32_t images, int32_t index);

/// `value` has to be 0 for floats.
void fill(const Cube& output, int32_t value, Schedule& schedule);

/// Output channel i becomes the input's channel `sources[i]`, or `filler` if that is negative. It
/// is a convolution, since nothing else moves channels within an atom.
void select_channels(const Cube& input, const Cube& output, std::span<const int32_t> sources,
                     int32_t filler, Schedule& schedule);
/// The most channels that its input may have.
constexpr int32_t kMostSelectedChannels = 4096;

/// Rows and columns of padding.
struct Margins {
  std::array<int32_t, 2> before{};
  std::array<int32_t, 2> after{};
};

Cube pad_images(const Cube& input, int32_t images, const Margins& margins, int32_t value,
                Schedule& schedule);

/// Cuts each part's pixels, and the output's, into `runs` equal runs. Each of the output's gets one
/// of every part in turn.
void interleave(std::span<const Cube> parts, int32_t runs, const Cube& output, Schedule& schedule);

/// Repeats the one row, column, channel or image of the input, where the output has more.
void broadcast(Cube input, int32_t input_images, const Cube& output, int32_t images,
               Schedule& schedule);

/// Joins cubes of equal size along their channels. Where it can, it copies nothing, and has what
/// made a part write it into the result.
Cube join_channels(std::span<const Cube> parts, Schedule& schedule);

}  // namespace npuforge::rockchip::compile
