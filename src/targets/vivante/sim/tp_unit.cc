#include "targets/vivante/sim/tp_unit.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "base/error.h"
#include "targets/vivante/hw/tp_table.h"

namespace npuforge::vivante {
namespace {

// Stand for an offset into the input.
constexpr int64_t kBorder = -1;
constexpr int64_t kUntouched = -2;

/// Listing copies takes up to 40 bytes for each byte of the output, so a longer one has no list.
constexpr int64_t kMostListedBytes = 16 << 20;

/// The seven output loops, as an odometer. A count of 0 is never reached.
class OutputLoops {
 public:
  explicit OutputLoops(const TpDescriptor& job)
      : loops_{{{job.loop0_count, job.loop0_step},
                {job.loop1_count, job.loop1_step},
                {job.loop2_count, job.loop2_step},
                {job.loop3_count, job.loop3_step},
                {job.loop4_count, job.loop4_step},
                {job.loop5_count, job.loop5_step},
                {0, job.loop6_step}}} {}

  int64_t next() {
    const int64_t current = offset_;
    advance(0);
    return current;
  }

  /// Ends a loop that has no count, and steps the one outside it.
  void end_if_open(size_t index) {
    if (loops_[index].count != 0) return;
    for (size_t inner = 0; inner <= index; ++inner) rewind(loops_[inner]);
    advance(index + 1);
  }

 private:
  struct Loop {
    int64_t count;
    int64_t step;
    int64_t index = 0;
  };

  void rewind(Loop& loop) { offset_ -= std::exchange(loop.index, 0) * loop.step; }

  void advance(size_t first) {
    for (Loop& loop : std::span(loops_).subspan(first)) {
      offset_ += loop.step;
      if (++loop.index != loop.count) break;
      rewind(loop);
    }
  }

  std::array<Loop, 7> loops_;
  int64_t offset_ = 0;
};

/// An offset into the input, or kBorder.
int64_t source_of(const TpDescriptor& job, int64_t z, int64_t y, int64_t x) {
  if (job.border_mode == TpDescriptor::kNearestPixel) {
    y = std::clamp<int64_t>(y, 0, job.rows - 1);
    x = std::clamp<int64_t>(x, 0, job.columns - 1);
  }
  const bool inside =
      z >= 0 && z < job.planes && y >= 0 && y < job.rows && x >= 0 && x < job.columns;
  return inside ? z * job.plane_bytes + y * job.row_bytes + x : kBorder;
}

/// Calls `move(z, y, x, output index)` for each value, in the chip's order, with the position of
/// the first of its neighbours.
template <typename Move>
void walk(const TpDescriptor& job, Move move) {
  OutputLoops loops(job);
  const TpPool rows = job.down();
  const TpPool columns = job.across();
  const int64_t last_row = job.last_row + 1 - rows.size;
  const int64_t last_column = job.last_column + 1 - columns.size;
  const auto walk_tile = [&](int64_t z, int64_t top, int64_t left) {
    const int64_t bottom = std::min(top + job.tile_rows - rows.size, last_row);
    const int64_t right = std::min(left + job.tile_columns - columns.size, last_column);
    for (int64_t y = top; y <= bottom; y += rows.stride) {
      for (int64_t x = left; x <= right; x += columns.stride) move(z, y, x, loops.next());
      loops.end_if_open(1);
    }
    loops.end_if_open(2);
  };
  for (int64_t z = -job.border_planes_before; z < job.planes + job.border_planes_after; ++z) {
    for (int64_t top = job.first_row; top <= last_row; top += job.tile_row_step) {
      for (int64_t left = job.first_column; left <= last_column; left += job.tile_column_step)
        walk_tile(z, top, left);
    }
  }
}

bool pools(const TpDescriptor& job) { return job.horizontal_count + job.vertical_count != 0; }
bool reads_nothing(const TpDescriptor& job) { return job.rows * job.columns == 0; }
int64_t value_bytes(const TpDescriptor& job) {
  return job.output_type == TpDescriptor::kFloat16 ? 2 : 1;
}

void expect_modelled_arithmetic(const TpDescriptor& job) {
  for (const auto& [operation, count] : {std::pair(job.horizontal_operation, job.horizontal_count),
                                         std::pair(job.vertical_operation, job.vertical_count)}) {
    const bool maximum =
        operation == TpDescriptor::kSlidingMaximum || operation == TpDescriptor::kBlockMaximum;
    if (maximum ? count > 2 : operation + count != 0)
      base::reject("the pooling operation {} with a count of {} is not modelled", operation, count);
  }
  const bool nearest = job.border_mode == TpDescriptor::kNearestPixel;
  if (nearest ? job.border_planes_before + job.border_planes_after != 0
              : job.border_mode != 0 || pools(job)) {
    base::reject("border_mode = {} is not modelled for this job", job.border_mode);
  }
  if (job.output_type > TpDescriptor::kFloat16 || job.output_type == job.float_to_integer) {
    base::reject("output_type = {} with float_to_integer = {} is not modelled", job.output_type,
                 job.float_to_integer);
  }
  if (job.use_table != 0 && job.load_table + job.table_in_memory + job.signed_table != 3)
    base::reject("use_table without load_table, table_in_memory and signed_table is not modelled");
}

void expect_modelled(const TpDescriptor& job) {
  expect_modelled_arithmetic(job);
  // A part of a reshuffle may be all border.
  if (job.planes < 1 || (reads_nothing(job) && job.border_mode != 0) ||
      std::min(job.tile_columns, job.window_columns()) < job.across().size ||
      std::min(job.tile_rows, job.window_rows()) < job.down().size) {
    base::reject("its image, window or tile is empty");
  }
  if (job.tile_column_step != job.across().values(job.tile_columns) * job.across().stride ||
      job.tile_row_step != job.down().values(job.tile_rows) * job.down().stride) {
    base::reject("a tile step other than the tile's size is not modelled");
  }
  const bool open_rows = job.loop1_count == 0 && job.loop1_reset != 0;
  const bool open_tiles = open_rows && job.loop2_count == 0 && job.loop2_reset != 0;
  if (std::min({job.loop0_count, open_rows ? 1 : job.loop1_count, open_tiles ? 1 : job.loop2_count,
                job.loop3_count, job.loop4_count, job.loop5_count}) == 0) {
    base::reject("a loop count of 0 is not modelled");
  }
  // Other resets are seen only where they do nothing: the loops end with the tile's row, or the
  // tile.
  const bool ends_with_row = job.loop0_count * job.loop1_count == job.tile_columns;
  const bool ends_with_tile = ends_with_row && job.loop2_count * job.loop3_count == job.tile_rows;
  if ((job.loop1_reset != 0 && !open_rows && !ends_with_row) ||
      (job.loop2_reset != 0 && !open_tiles) || (job.loop3_reset != 0 && !ends_with_tile)) {
    base::reject("a reset of a loop that does not end with the tile is not modelled");
  }
}

/// For what strided copies cannot do: pooling, FP16 results, and very long outputs.
class PlainMoves final : public kernels::Kernel {
 public:
  PlainMoves(const TpDescriptor& job, const TpFunction& function)
      : job_(job), function_(function) {}

  void run(const uint8_t* input, uint8_t* output) const override {
    move_plainly(job_, function_, input, output);
  }

 private:
  TpDescriptor job_;
  TpFunction function_;
};

class StridedCopies final : public kernels::Kernel {
 public:
  explicit StridedCopies(const TpFunction& function) : border_(function.of_border) {
    std::ranges::copy(function.of_byte, table_.begin());
    for (size_t byte = 0; byte < table_.size(); ++byte) keeps_bytes_ &= table_[byte] == byte;
  }

  void run(const uint8_t* input, uint8_t* output) const override {
    for (const auto [source, stride, target, count] : copies_) {
      if (source == kBorder) {
        std::fill_n(output + target, count, border_);
      } else if (keeps_bytes_ && stride == 1) {
        std::copy_n(input + source, count, output + target);
      } else {
        for (int64_t i = 0; i < count; ++i) output[target + i] = table_[input[source + i * stride]];
      }
    }
  }

  size_t bytes() const { return copies_.capacity() * sizeof(Copy); }

  /// One more byte, from an offset in the input or from kBorder.
  void append(int64_t source, int64_t target) {
    if (!copies_.empty()) {
      Copy& last = copies_.back();
      if (last.target + last.count == target && (last.source == kBorder) == (source == kBorder)) {
        if (last.count == 1) last.stride = source - last.source;
        if (last.source + last.count * last.stride == source) {
          ++last.count;
          return;
        }
      }
    }
    copies_.push_back({source, 0, target, 1});
  }

 private:
  /// Fills `count` consecutive bytes of the output.
  struct Copy {
    int64_t source;
    int64_t stride;
    int64_t target;
    int64_t count;
  };

  uint8_t border_;
  bool keeps_bytes_ = true;
  std::array<uint8_t, 256> table_{};
  std::vector<Copy> copies_;
};

/// `walk(move)` calls `move(input offset or kBorder, output offset)` for each value.
template <typename Walk>
std::unique_ptr<StridedCopies> list_copies(const TpDescriptor& job, const TpFunction& function,
                                           Walk walk) {
  auto copies = std::make_unique<StridedCopies>(function);
  if (job.writes_rows_in_order()) {
    walk([&](int64_t source, int64_t target) { copies->append(source, target); });
    return copies;
  }
  // Only in the output's order do the copies get long.
  std::vector<int64_t> sources;
  walk([&](int64_t source, int64_t target) {
    if (target >= std::ssize(sources)) sources.resize(target + 1, kUntouched);
    sources[target] = source;
  });
  for (size_t target = 0; target < sources.size(); ++target) {
    if (sources[target] != kUntouched) copies->append(sources[target], target);
  }
  return copies;
}

}  // namespace

DecodedJob decode_job(const TpDescriptor& job, const runtime::SimulatedMemory& memory) {
  expect_modelled(job);
  DecodedJob decoded;
  base::ByteView table;
  if (job.use_table != 0) {
    decoded.constant_region = &memory.readable(job.table_address, kTableBytes, "the table");
    table = decoded.constant_region->from(job.table_address);
  }
  const TpFunction function = TpFunction::of(job, table);

  Placement output{static_cast<uint64_t>(job.output_address), 0, job.output_ring_size,
                   job.output_ring_end};
  const runtime::Region& region = memory.writable(output.start(), 1, "the output");
  const int64_t room =
      std::ssize(job.output_ring_size != 0 ? region.bytes : region.from(output.address)) /
      value_bytes(job);
  const int64_t values = job.output_planes() * job.output_rows() * job.output_columns();
  if (values > room) base::reject("its {} values do not fit the output's {} bytes", values, room);

  int64_t end = 0;
  const auto walk_inside = [&](auto move) {
    walk(job, [&](int64_t z, int64_t y, int64_t x, int64_t target) {
      if (target >= room)
        base::reject("it writes at offset {} of an output of {} bytes", target, room);
      end = std::max(end, target + 1);
      move(source_of(job, z, y, x), target);
    });
  };
  const bool is_plain = pools(job) || value_bytes(job) != 1;
  if (is_plain || room > kMostListedBytes) walk_inside([](int64_t, int64_t) {});
  if (is_plain || std::max(end, values) > kMostListedBytes) {
    decoded.kernel = std::make_unique<PlainMoves>(job, function);
  } else {
    auto copies = list_copies(job, function, walk_inside);
    decoded.kernel_bytes = copies->bytes();
    decoded.kernel = std::move(copies);
  }
  const uint64_t input_bytes =
      reads_nothing(job)
          ? 0
          : (job.planes - 1) * job.plane_bytes + (job.rows - 1) * job.row_bytes + job.columns;
  output.bytes = end * value_bytes(job);
  decoded.bind(memory,
               {static_cast<uint64_t>(job.input_address), input_bytes, job.input_ring_size,
                job.input_ring_end},
               output);
  return decoded;
}

void move_plainly(const TpDescriptor& job, const TpFunction& function, const uint8_t* input,
                  uint8_t* output) {
  const auto largest = [&](int64_t z, int64_t top, int64_t left) {
    uint8_t byte = 0;
    for (int64_t y = top; y <= top + job.vertical_count; ++y) {
      for (int64_t x = left; x <= left + job.horizontal_count; ++x)
        byte = std::max(byte, input[source_of(job, z, y, x)]);
    }
    return byte;
  };
  const int64_t size = value_bytes(job);
  walk(job, [&](int64_t z, int64_t y, int64_t x, int64_t target) {
    const uint16_t result = source_of(job, z, y, x) == kBorder ? function.of_border
                                                               : function.of_byte[largest(z, y, x)];
    std::memcpy(output + target * size, &result, size);
  });
}

}  // namespace npuforge::vivante
