// The loops of product_kernels.h, written once. `Isa` is that of vectors.h.
//
// The right matrix is read once, front to back, in slices of a panel that stay in a near cache
// while all rows pass. Meanwhile the tiles fetch the next slice, a little at each step, so weights
// that come from memory cost no time.
#pragma once

#include "kernels/micro/product_kernels.h"
#include "kernels/micro/stencil_loops.h"
#include "kernels/micro/winograd_loops.h"

namespace npuforge::kernels {

template <typename Isa>
class ProductLoopsOf {
  using V = VectorsOf<Isa>;
  using Winograd = WinogradLoopsOf<Isa>;
  using Floats = typename Isa::Floats;
  static constexpr size_t kVectorBytes = V::kVectorBytes;
  static constexpr size_t kPanelColumns = Isa::kPanelVectors * V::kVectorLanes;
  static constexpr size_t kLineBytes = 64;
  static constexpr size_t kSliceBytes = 128 << 10;

  /// A product that is at most a panel wide, over some of its steps.
  struct Slice : IndexedProduct {
    bool ends;
    size_t fetch_step;
  };

  /// Calls `body(i, row, at)` for each vector of a tile.
  template <size_t kRows, size_t kVectors>
  [[gnu::always_inline]] static void for_each_sum(size_t columns, const auto& body) {
    const size_t last = columns * kLaneBytes - (kVectors - 1) * kVectorBytes;
#pragma GCC unroll 24
    for (size_t i = 0; i < kRows * kVectors; ++i) {
      const size_t offset = i % kVectors * kVectorBytes;
      if (i % kVectors + 1 < kVectors || last == kVectorBytes) {
        body(i, i / kVectors, typename V::Whole{offset});
      } else {
        body(i, i / kVectors, typename V::Part{offset, last});
      }
    }
  }

  template <size_t kRows, size_t kVectors>
  [[gnu::noinline, gnu::flatten]] static void run_tile(const Slice& slice, size_t first_row,
                                                       const uint8_t* fetched) {
    constexpr size_t kCount = kRows * kVectors;
    const size_t stride = slice.output_stride;
    const size_t columns = slice.extent.columns;
    uint8_t* const output = slice.output + first_row * stride;
    Floats sums[kCount];
    if (slice.resumes) {
      for_each_sum<kRows, kVectors>(columns, [&](size_t i, size_t row, auto at) {
        sums[i] = at.floats(output + row * stride);
      });
    } else {
#pragma GCC unroll 24
      for (size_t i = 0; i < kCount; ++i) {
        const typename V::Whole at{i % kVectors * kVectorBytes};
        sums[i] = slice.biases ? at.floats(slice.biases) : Floats{};
      }
    }

    const uint8_t* const addend =
        slice.ends && slice.addend ? slice.addend + first_row * stride : nullptr;
    if (addend) {
#pragma GCC unroll 24
      for (size_t i = 0; i < kCount; ++i)
        __builtin_prefetch(addend + i / kVectors * stride + i % kVectors * kVectorBytes);
    }

    const uint8_t* rows[kRows];
#pragma GCC unroll 8
    for (size_t r = 0; r < kRows; ++r) rows[r] = slice.left + slice.row_offsets[first_row + r];
    const uint8_t* right = slice.right;
    const uint32_t* step = slice.step_offsets;
    const uint32_t* const end = step + slice.steps;
    const size_t fetch_step = slice.fetch_step;
    do {
      const size_t offset = *step;
      Floats factors[kVectors];
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v)
        factors[v] = typename V::Whole{v * kVectorBytes}.floats(right);
      __builtin_prefetch(fetched, 0, 2);
#pragma GCC unroll 24
      for (size_t i = 0; i < kCount; ++i)
        Isa::add_products(sums[i], V::all_at(rows[i / kVectors] + offset), factors[i % kVectors]);
      right += kVectors * kVectorBytes;
      fetched += fetch_step;
    } while (++step != end);

    if (slice.ends) {
      if (addend) {
        for_each_sum<kRows, kVectors>(columns, [&](size_t i, size_t row, auto at) {
          sums[i] += at.floats(addend + row * stride);
        });
      }
      const Floats min = V::all(slice.min);
      const Floats max = V::all(slice.max);
#pragma GCC unroll 24
      for (size_t i = 0; i < kCount; ++i) sums[i] = Isa::clamp(sums[i], min, max);
    }
    for_each_sum<kRows, kVectors>(
        columns, [&](size_t i, size_t row, auto at) { at.store(output + row * stride, sums[i]); });
  }

  template <size_t kRows, size_t kVectors>
  [[gnu::always_inline]] static void run_tile_of(size_t rows, const Slice& slice, size_t first_row,
                                                 const uint8_t* fetched) {
    if constexpr (kRows > 1) {
      if (rows < kRows) return run_tile_of<kRows - 1, kVectors>(rows, slice, first_row, fetched);
    }
    run_tile<kRows, kVectors>(slice, first_row, fetched);
  }

  template <size_t kVectors>
  static void run_panel(const IndexedProduct& panel) {
    if constexpr (kVectors > 1) {
      if (panel.extent.columns <= (kVectors - 1) * V::kVectorLanes)
        return run_panel<kVectors - 1>(panel);
    }
    constexpr size_t kRows = kVectors == Isa::kPanelVectors ? 6 : 8;
    constexpr size_t kStepBytes = kVectors * kVectorBytes;
    // Tiles differ by one row at most, since a low one would wait for its loads.
    const size_t tiles = (panel.extent.rows + kRows - 1) / kRows;
    const size_t height = panel.extent.rows / tiles;
    const size_t higher = panel.extent.rows % tiles;
    const size_t slices = (panel.steps * kStepBytes + kSliceBytes - 1) / kSliceBytes;
    const size_t depth = (panel.steps + slices - 1) / slices;
    const size_t share = (kStepBytes + tiles - 1) / tiles;
    Slice slice{panel, false, share < kLineBytes ? share : kLineBytes};
    for (size_t left = panel.steps; left != 0; left -= slice.steps) {
      slice.ends = left <= depth;
      slice.steps = slice.ends ? left : depth;
      const uint8_t* const next = slice.right + slice.steps * kStepBytes;
      const uint8_t* const fetched =
          panel.upcoming ? panel.upcoming + (slice.right - panel.right) : next;
      for (size_t tile = 0, row = 0; tile < tiles; ++tile) {
        const size_t rows = height + (tile < higher ? 1 : 0);
        run_tile_of<kRows, kVectors>(rows, slice, row,
                                     fetched + tile * slice.steps * slice.fetch_step);
        row += rows;
      }
      slice.resumes = true;
      slice.right = next;
      slice.step_offsets += slice.steps;
    }
  }

  static void multiply(const IndexedProduct& product) {
    constexpr size_t kPanelBytes = kPanelColumns * kLaneBytes;
    IndexedProduct panel = product;
    for (size_t left = product.extent.columns;; left -= kPanelColumns) {
      panel.extent.columns = left < kPanelColumns ? left : kPanelColumns;
      run_panel<Isa::kPanelVectors>(panel);
      if (left <= kPanelColumns) return;
      panel.right += panel.steps * kPanelBytes;
      panel.output += kPanelBytes;
      if (panel.upcoming) panel.upcoming += panel.steps * kPanelBytes;
      if (panel.biases) panel.biases += kPanelBytes;
      if (panel.addend) panel.addend += kPanelBytes;
    }
  }

 public:
  static constexpr ProductKernels kTable{V::kVectorLanes,
                                         kPanelColumns,
                                         multiply,
                                         Winograd::transform_filters,
                                         Winograd::transform_patch,
                                         Winograd::finish_patch,
                                         StencilLoopsOf<Isa>::loop_for};
};

}  // namespace npuforge::kernels
