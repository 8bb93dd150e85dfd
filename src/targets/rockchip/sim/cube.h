// Feature data in device memory.
#pragma once

#include <string_view>

#include "kernels/drivers/support.h"
#include "runtime/simulated_memory.h"
#include "targets/rockchip/hw/geometry.h"

namespace npuforge::rockchip {

using kernels::Range;

/// Checked bytes of one buffer: all that a DMA may touch.
struct Placement {
  const runtime::Region* region = nullptr;
  base::ByteSpan bytes;
  /// Of the DMA's base address in `bytes`, which start earlier if a pitch is negative.
  size_t origin = 0;

  uint8_t* base() const { return bytes.data() + origin; }
  bool overlaps(const Placement& other) const {
    return region == other.region && bytes.data() < other.bytes.data() + other.bytes.size() &&
           other.bytes.data() < bytes.data() + bytes.size();
  }
};

/// An Error, which calls them `what`, if the bytes are not in one buffer.
Placement place_input(const runtime::SimulatedMemory& memory, uint64_t address, uint64_t size,
                      std::string_view what);

struct Cube {
  size_t width = 1;
  size_t height = 1;
  size_t surfaces = 1;
  size_t row_pitch = kAtomBytes;
  /// Surfaces come in groups, with one pitch inside a group and another from group to group.
  size_t group_surfaces = 1;
  int64_t surface_pitch = 0;
  int64_t group_pitch = 0;

  size_t pixels() const { return width * height; }
  int64_t surface_offset(size_t surface) const {
    return static_cast<int64_t>(surface % group_surfaces) * surface_pitch +
           static_cast<int64_t>(surface / group_surfaces) * group_pitch;
  }

  /// Calls `body(offset, count, done)` for each stretch of `range` whose atoms are adjacent.
  template <typename Body>
  void for_each_run(size_t surface, Range range, const Body& body) const {
    const int64_t start = surface_offset(surface);
    if (row_pitch == width * kAtomBytes)
      return body(start + static_cast<int64_t>(range.begin * kAtomBytes), range.size(), size_t{0});
    kernels::for_each_row_part(range, width, [&](size_t y, size_t x, size_t count, size_t done) {
      body(start + static_cast<int64_t>(y * row_pitch + x * kAtomBytes), count, done);
    });
  }

  /// Copies the atoms of `range` in one surface.
  void gather(const uint8_t* base, size_t surface, Range range, uint8_t* atoms) const;

  Placement place_input(const runtime::SimulatedMemory& memory, uint64_t address,
                        std::string_view what) const;
  /// Also refuses a cube with more atoms than fit between its first and its last.
  Placement place_output(const runtime::SimulatedMemory& memory, uint64_t address,
                         std::string_view what) const;
};

/// Pitches of zero let a small buffer describe days of work, so this many atoms are the limit.
void expect_bounded(double atoms, std::string_view what);

}  // namespace npuforge::rockchip
