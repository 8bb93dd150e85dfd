#pragma once

#include "targets/rockchip/compile/work.h"

namespace npuforge::rockchip::compile {

/// A part of a work's output.
struct Region {
  Span rows;
  Span columns;
  Span channels;  ///< from a multiple of `channel_step`

  static Region of(const Cube& cube) {
    return {{0, cube.height}, {0, cube.width}, {0, cube.channels}};
  }
};

/// Neither takes Registers.
const Cube& output_of(const Work& work);
int32_t channel_step(const Work& work);

/// The work that computes only `region`. That of an Upsampling has whole pairs of pixels.
Work slice(const Work& work, const Region& region);

}  // namespace npuforge::rockchip::compile
