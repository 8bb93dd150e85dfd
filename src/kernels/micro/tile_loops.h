// The loops of tile_kernels.h, written once over the compiler's vector types.
//
// `Math` gives the types `Lane` and `Vector`, `broadcast(Lane)` and `add_product(sum, a, b)`. It
// must have internal linkage, which every instantiation then shares: see pieces.h.
#pragma once

#include "kernels/micro/tile_kernels.h"

namespace npuforge::kernels {

template <typename Math, size_t kRows>
class RegisterTile {
  using Lane = typename Math::Lane;
  using Vector = typename Math::Vector;
  static constexpr size_t kVectors = kPanelBytes / sizeof(Vector);

 public:
  template <bool kPerLane>
  static void run(const Tile& tile) {
    const size_t row_bytes = tile.columns * sizeof(Lane);
    const Stretch* const last = tile.stretches + tile.stretch_count;
    const uint8_t* panel = tile.panels;
    for (size_t done = 0; done < row_bytes; done += kPanelBytes, panel += tile.panel_stride) {
      RegisterTile sums;
      for (const Stretch* stretch = tile.stretches; stretch != last; ++stretch) {
        const uint8_t* right = panel + stretch->right;
        if constexpr (kPerLane) {
          sums.add_step<true>(tile, stretch->left + static_cast<ptrdiff_t>(done), right);
        } else {
          const uint8_t* const end = right + stretch->steps * kPanelBytes;
          ptrdiff_t left = stretch->left;
#pragma GCC unroll 2
          for (; right != end; left += sizeof(Lane), right += kPanelBytes) {
            sums.add_step<false>(tile, left, right);
          }
        }
      }
      sums.finish(tile, done, row_bytes - done);
    }
  }

 private:
  template <typename T>
  [[gnu::always_inline]] static T load(const uint8_t* from) {
    T value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
  }

  [[gnu::always_inline]] RegisterTile() {
#pragma GCC unroll 24
    for (size_t i = 0; i < kRows * kVectors; ++i) sums_[i] = Vector{};
  }

  template <bool kPerLane>
  [[gnu::always_inline]] void add_step(const Tile& tile, ptrdiff_t left, const uint8_t* right) {
    Vector weights[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) weights[v] = load<Vector>(right + v * sizeof(Vector));
#pragma GCC unroll 24
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      const uint8_t* from = tile.left[i / kVectors] + left;
      const Vector values = kPerLane ? load<Vector>(from + i % kVectors * sizeof(Vector))
                                     : Math::broadcast(load<Lane>(from));
      Math::add_product(sums_[i], values, weights[i % kVectors]);
    }
  }

  [[gnu::always_inline]] void finish(const Tile& tile, size_t offset, size_t wanted_bytes) {
    constexpr bool kIsFloat = static_cast<Lane>(0.5) != 0;
#pragma GCC unroll 24
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      sums_[i] += load<Vector>(tile.biases + offset + i % kVectors * sizeof(Vector));
      if constexpr (kIsFloat) {
        sums_[i] = Math::clamp(sums_[i], Math::broadcast(tile.min), Math::broadcast(tile.max));
      }
    }
    if (wanted_bytes >= kPanelBytes) {
#pragma GCC unroll 24
      for (size_t i = 0; i < kRows * kVectors; ++i) {
        const Vector sum = sums_[i];
        __builtin_memcpy(tile.sums[i / kVectors] + offset + i % kVectors * sizeof sum, &sum,
                         sizeof sum);
      }
      return;
    }
    Vector spilled[kRows * kVectors];
#pragma GCC unroll 24
    for (size_t i = 0; i < kRows * kVectors; ++i) spilled[i] = sums_[i];
    for (size_t row = 0; row < kRows; ++row) {
      __builtin_memcpy(tile.sums[row] + offset, spilled + row * kVectors, wanted_bytes);
    }
  }

  Vector sums_[kRows * kVectors];
};

template <typename Math, bool kPerLane>
void multiply_tile(const Tile& tile) {
  if (tile.rows > 2) return RegisterTile<Math, kTileRows>::template run<kPerLane>(tile);
  RegisterTile<Math, 2>::template run<kPerLane>(tile);
}

template <typename Math>
constexpr TileLoops kTileLoops{multiply_tile<Math, false>, multiply_tile<Math, true>};

}  // namespace npuforge::kernels
