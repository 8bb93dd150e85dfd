// What the drivers share. A driver knows one tensor layout: it cuts a layer into blocks and feeds
// them to the micro-kernels of any instruction set.
#pragma once

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "kernels/instruction_set.h"
#include "kernels/kernel.h"
#include "kernels/micro/line_kernels.h"
#include "kernels/micro/product_kernels.h"
#include "kernels/micro/row_kernels.h"
#include "kernels/micro/word_kernels.h"
#include "kernels/quantized.h"
#include "kernels/window.h"

namespace npuforge::kernels {

/// A set that this processor does not run is an Error.
const MicroKernels& micro_kernels(InstructionSet set);
/// Null for a set that has none.
const FusedKernels* fused_kernels(InstructionSet set);
const LineKernels* line_kernels(InstructionSet set);
const WordKernels* word_kernels(InstructionSet set);
const RowKernels* row_kernels(InstructionSet set);
const ProductKernels* product_kernels(InstructionSet set);

inline ByteClamp byte_clamp(const Epilogue& epilogue) {
  return {static_cast<int16_t>(epilogue.zero_point - epilogue.min),
          static_cast<uint8_t>(epilogue.max - epilogue.min), static_cast<uint8_t>(epilogue.min)};
}

inline Decoding decoding_of(const ByteEncoding& encoding) {
  const int32_t flip = -numeric::lowest_8_bit(encoding.type);
  return {static_cast<uint8_t>(flip), static_cast<uint8_t>(encoding.zero_point + flip)};
}

/// The byte whose value is 0.
inline uint8_t zero_byte(Decoding decoding) { return decoding.offset ^ decoding.flip; }

/// Whether each output pixel reads just the input pixel at its own place.
bool is_pointwise(const Window& window);

/// The input positions under so many outputs.
inline size_t reach(const WindowAxis& axis, size_t outputs) {
  return (outputs - 1) * axis.stride + (axis.taps - size_t{1}) * axis.dilation + 1;
}

/// A stride of an odd number of cache lines, which spreads rows of `bytes` over the cache.
inline size_t uneven_stride(size_t bytes) { return base::round_up(bytes, 64) | 64; }

/// A half-open range of indices.
struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
};

/// The i in [0, count) for which start + i * step lies in [0, limit).
inline Range indices_inside(int64_t start, int64_t step, size_t count, int64_t limit) {
  const auto first_from = [&](int64_t bound) {
    if (start >= bound) return size_t{0};
    if (start + static_cast<int64_t>(count - 1) * step < bound) return count;
    return std::min<size_t>(step == 1 ? bound - start : base::ceil_div(bound - start, step), count);
  };
  const size_t begin = first_from(0);
  return {begin, std::max(begin, first_from(limit))};
}

/// Calls `body(y, x, count, done)` for each stretch of `pixels` that lies in one row of an image;
/// `done` counts the pixels before it.
template <typename Body>
void for_each_row_part(Range pixels, size_t width, const Body& body) {
  size_t x = pixels.begin % width;
  for (size_t y = pixels.begin / width, done = 0; done < pixels.size(); ++y, x = 0) {
    const size_t count = std::min(width - x, pixels.size() - done);
    body(y, x, count, done);
    done += count;
  }
}

/// Much faster than a call of memcpy for each short row.
void copy_rows(ByteRows from, Extent extent, uint8_t* to, size_t stride);

/// Zeroed values that start on a cache line, with slack.
template <typename T>
class PackedArray {
 public:
  explicit PackedArray(size_t count) : lines_(base::ceil_div((count + kSlack) * sizeof(T), 64)) {}

  T* data() { return reinterpret_cast<T*>(lines_.data()); }
  const T* data() const { return reinterpret_cast<const T*>(lines_.data()); }

 private:
  struct alignas(64) Line {
    T values[64 / sizeof(T)];
  };
  std::vector<Line> lines_;
};

/// An array in each worker's scratch.
template <typename T>
struct ScratchArray {
  size_t offset = 0;

  T* in(uint8_t* scratch) const { return reinterpret_cast<T*>(scratch + offset); }
};

/// A kernel's use of a Workspace: its scratch, and how many threads it is worth.
class Scheduler {
 public:
  /// `work` is the layer's cost in multiply-adds of the matrix micro-kernel.
  Scheduler(Workspace& workspace, double work);

  size_t threads() const { return threads_; }

  /// How many of `channels` to give a block so that every thread has work, when the pixels alone
  /// make `pixel_blocks` blocks. Each share unpacks its pixels again, so there are few.
  size_t share_size(size_t channels, size_t pixel_blocks) const;

  /// Starts on a cache line and has slack.
  template <typename T>
  ScratchArray<T> reserve(size_t count) {
    const ScratchArray<T> array{scratch_bytes_};
    scratch_bytes_ += base::round_up((count + kSlack) * sizeof(T), 64);
    workspace_.reserve(scratch_bytes_);
    return array;
  }

  /// Calls `body(block, scratch)` for each block in [0, blocks).
  template <typename Body>
  void run(size_t blocks, const Body& body) const {
    if (threads_ == 1) {
      for (size_t block = 0; block < blocks; ++block) body(block, workspace_.scratch(0));
      return;
    }
    run_on_threads(blocks, &body, [](const void* closure, Range range, uint8_t* scratch) {
      for (size_t block = range.begin; block < range.end; ++block)
        (*static_cast<const Body*>(closure))(block, scratch);
    });
  }

  /// Calls `body(range, scratch)` with a share of [0, count) for each thread, in whole granules.
  template <typename Body>
  void share(size_t count, size_t granule, const Body& body) const {
    if (threads_ == 1) return body(Range{0, count}, workspace_.scratch(0));
    const size_t size = base::round_up(base::ceil_div(count, threads_), granule);
    run(base::ceil_div(count, size), [&](size_t part, uint8_t* scratch) {
      body(Range{part * size, std::min((part + 1) * size, count)}, scratch);
    });
  }

 private:
  using Trampoline = void (*)(const void* closure, Range blocks, uint8_t* scratch);
  void run_on_threads(size_t blocks, const void* closure, Trampoline call) const;

  Workspace& workspace_;
  size_t threads_;
  size_t scratch_bytes_ = 0;
};

/// [0, total) cut into parts of one size, but for a smaller last one.
class Partition {
 public:
  /// As few and as even parts as `largest` allows. It and they are rounded up to whole granules.
  Partition(size_t total, size_t largest, size_t granule = 1);

  size_t parts() const { return parts_; }
  size_t part_size() const { return part_size_; }
  Range operator[](size_t part) const {
    return {part * part_size_, std::min((part + 1) * part_size_, total_)};
  }

 private:
  size_t total_;
  size_t part_size_;
  size_t parts_;
};

}  // namespace npuforge::kernels
