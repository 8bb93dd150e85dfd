#include "targets/vivante/compile/tp_jobs.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"

namespace npuforge::vivante {
namespace {

/// Reads a dense array [planes][rows][columns], each plane as one tile.
TpDescriptor read_all(int64_t planes, int64_t rows, int64_t columns, uint8_t zero_point) {
  TpDescriptor job;
  job.planes = planes;
  job.rows = rows;
  job.columns = job.row_bytes = columns;
  job.plane_bytes = rows * columns;
  job.last_row = rows - 1;
  job.last_column = columns - 1;
  job.input_zero_point = job.output_zero_point = zero_point;
  return job;
}

void set_tile(TpDescriptor& job, int64_t rows, int64_t columns) {
  job.tile_rows = job.tile_row_step = rows;
  job.tile_columns = job.tile_column_step = columns;
}

/// Reads a window as one tile; it may reach outside the image.
void set_window(TpDescriptor& job, int64_t top, int64_t left, int64_t rows, int64_t columns) {
  job.first_row = top;
  job.first_column = left;
  job.last_row = top + rows - 1;
  job.last_column = left + columns - 1;
  set_tile(job, rows, columns);
}

/// One part for each core, the first ones larger: `narrow(part, start, count)` cuts a copy of
/// `whole` down to its share of `extent`. Stays whole if a core would have nothing to read, but
/// for version 8, where Mesa lets the last part be all border.
template <typename Narrow>
std::vector<TpDescriptor> split(const TpDescriptor& whole, int64_t extent, const Chip& chip,
                                Narrow narrow) {
  if (extent < chip.tp_cores) return {whole};
  std::vector<TpDescriptor> parts(chip.tp_cores, whole);
  int64_t start = 0;
  for (int core = 0; core < chip.tp_cores; ++core) {
    TpDescriptor& part = parts[core];
    const int64_t count = base::ceil_div(extent - start, chip.tp_cores - core);
    narrow(part, start, count);
    const int64_t least = chip.is_v8() && core + 1 == chip.tp_cores ? 0 : 1;
    if (part.rows < least || part.columns < least) return {whole};
    part.no_flush = core + 1 < chip.tp_cores ? 1 : 0;
    start += count;
  }
  return parts;
}

/// For jobs whose outermost loop steps from plane to plane.
std::vector<TpDescriptor> split_planes(const TpDescriptor& whole, const Chip& chip) {
  return split(whole, whole.planes, chip, [&](TpDescriptor& part, int64_t start, int64_t count) {
    part.planes = count;
    part.input_address = start * whole.plane_bytes;
    if (start > 0) {
      part.output_address = (whole.border_planes_before + start) * whole.loop6_step;
      part.border_planes_before = 0;
    }
    if (start + count < whole.planes) part.border_planes_after = 0;
  });
}

/// What a range of a reshuffle's output needs of one axis of the input.
struct InputRange {
  int64_t skipped;       ///< positions of the input before it
  int64_t size;          ///< positions inside the input
  int64_t window_start;  ///< from the first of those
  int64_t window_size;

  InputRange(const kernels::WindowAxis& axis, int64_t start, int64_t count)
      : skipped(std::max<int64_t>(start * axis.stride - axis.pad_before, 0)),
        size(std::min<int64_t>((start + count) * axis.stride - axis.pad_before, axis.input) -
             skipped),
        window_start(start * axis.stride - axis.pad_before - skipped),
        window_size(count * axis.stride) {}
};

/// Shapes that have run on boards only in one piece.
bool stays_whole(const TpDescriptor& job) {
  return (job.planes == 1 && job.rows <= 8) ||
         (job.planes == 3 && (job.rows == 224 || job.rows == 320));
}

/// Reads in tiles, and writes a dense array. The window and the pooling must be set.
void write_by_tiles(TpDescriptor& job, int64_t tile_rows, int64_t tile_columns) {
  set_tile(job, tile_rows, tile_columns);
  const int64_t rows = job.down().values(tile_rows);
  const int64_t columns = job.across().values(tile_columns);
  job.tile_row_step = rows * job.down().stride;
  job.tile_column_step = columns * job.across().stride;
  job.loop1_count = job.loop2_count = 0;
  job.loop1_reset = job.loop2_reset = 1;
  job.loop1_step = 1;
  job.loop2_step = job.output_columns();
  job.loop3_count = base::ceil_div(job.output_columns(), columns);
  job.loop3_step = columns;
  job.loop4_count = base::ceil_div(job.output_rows(), rows);
  job.loop4_step = rows * job.output_columns();
  job.loop6_step = job.output_rows() * job.output_columns();
}

}  // namespace

double TpTable::factor() const {
  const int shift = NnDescriptor::kMultiplierBits - std::ilogb(scale);
  return std::ldexp(std::nearbyint(std::ldexp(scale, shift)), -shift);
}

TpJob transpose(ImageSize image, uint8_t zero_point) {
  TpDescriptor job = read_all(image.rows, image.columns, image.channels, zero_point);
  set_tile(job, image.columns, 1);
  job.loop0_count = image.columns;
  job.loop0_step = 1;
  job.loop1_count = image.channels;
  job.loop1_step = image.pixels();
  job.loop2_count = image.rows;
  job.loop2_step = image.columns;
  return {{job}, image.bytes()};
}

TpJob detranspose(ImageSize image, uint8_t zero_point) {
  // The input is read straight through, so any shape of the right size serves. The usual one is a
  // single plane, but a window ends at row 32767.
  const int64_t line = image.columns * image.channels;
  TpDescriptor job = line <= 32768
                         ? read_all(1, line, image.rows, zero_point)
                         : read_all(image.channels, image.columns, image.rows, zero_point);
  set_tile(job, 1, 1);
  job.loop0_count = image.columns;
  job.loop0_step = image.channels;
  job.loop2_count = image.rows;
  job.loop2_step = line;
  job.loop3_count = image.channels;
  job.loop3_step = 1;
  job.loop4_step = image.bytes();
  return {{job}, image.bytes()};
}

TpJob pad(ImageSize image, ImageSize before, ImageSize after, uint8_t zero_point,
          const Chip& chip) {
  const ImageSize output{before.rows + image.rows + after.rows,
                         before.columns + image.columns + after.columns,
                         before.channels + image.channels + after.channels};
  TpDescriptor job = read_all(image.channels, image.rows, image.columns, zero_point);
  set_window(job, -before.rows, -before.columns, output.rows, output.columns);
  job.border_planes_before = before.channels;
  job.border_planes_after = after.channels;
  job.loop1_count = output.columns;
  job.loop1_step = 1;
  job.loop2_count = output.rows;
  job.loop2_step = output.columns;
  job.loop6_step = output.pixels();
  return {split_planes(job, chip), output.bytes(), true};
}

TpJob copy(ImageSize image, const Chip& chip) {
  constexpr ImageSize kNothing{0, 0, 0};
  return pad(image, kNothing, kNothing, 0, chip);
}

TpJob look_up(ImageSize image, const TpTable& table, const Chip& chip) {
  TpDescriptor job = read_all(image.channels, image.rows, image.columns, table.input_zero_point);
  write_by_tiles(job, 16, 64);
  job.output_zero_point = table.output_zero_point;
  job.use_table = job.load_table = job.table_in_memory = job.signed_table = 1;
  constexpr int kBits = NnDescriptor::kMultiplierBits;
  const int exponent = std::ilogb(table.factor());
  job.multiplier = std::lround(std::ldexp(table.factor(), kBits - exponent)) - (1 << kBits);
  job.shift = shift_field(-exponent);
  // Fewer planes have run on boards only in one piece.
  constexpr int64_t kFewestSplitPlanes = 6;
  return {job.planes < kFewestSplitPlanes ? std::vector{job} : split_planes(job, chip),
          image.bytes(), table.starts_like_padding,
          base::SharedBytes::copy_of(base::bytes_of(table.entries))};
}

std::vector<TpJob> max_pool(const kernels::Window& window, int64_t channels) {
  const auto& [rows, columns] = window;
  const auto reach = [](const kernels::WindowAxis& axis) {
    return int64_t{axis.output - 1} * axis.stride + axis.taps;
  };
  // Repeating the nearest pixel changes no maximum, so the first job can do all the padding.
  TpDescriptor job = read_all(channels, rows.input, columns.input, 0);
  set_window(job, -rows.pad_before, -columns.pad_before, reach(rows), reach(columns));
  std::vector<TpJob> jobs;
  const auto add = [&](int64_t operation, int64_t tile_rows) {
    job.horizontal_operation = job.vertical_operation = operation;
    job.horizontal_count = job.vertical_count = 1;
    job.border_mode = TpDescriptor::kNearestPixel;
    job.table_in_memory = 1;  // as the vendor's jobs have it, though they use none
    write_by_tiles(job, tile_rows, 64);
    jobs.push_back({{job}, channels * job.loop6_step});
    job = read_all(channels, job.output_rows(), job.output_columns(), 0);
  };
  // Vendor files show only windows of 2x2, with these tiles. Their maxima make up larger ones.
  for (int32_t size = rows.stride; size < rows.taps; ++size) add(TpDescriptor::kSlidingMaximum, 17);
  if (rows.stride == 2) add(TpDescriptor::kBlockMaximum, 32);
  return jobs;
}

TpJob reshuffle(const kernels::Window& window, ImageSize output, uint8_t zero_point,
                const Chip& chip) {
  const kernels::WindowAxis& rows = window.rows;
  const kernels::WindowAxis& columns = window.columns;
  const int64_t phases = int64_t{rows.stride} * columns.stride;
  TpDescriptor whole = read_all(output.channels / phases, rows.input, columns.input, zero_point);
  set_window(whole, -rows.pad_before, -columns.pad_before, output.rows * rows.stride,
             output.columns * columns.stride);
  whole.loop0_count = columns.stride;
  whole.loop0_step = output.pixels();
  whole.loop1_count = output.columns;
  whole.loop1_step = 1;
  whole.loop2_count = rows.stride;
  whole.loop2_step = columns.stride * output.pixels();
  whole.loop3_count = output.rows;
  whole.loop3_step = output.columns;
  whole.loop6_step = phases * output.pixels();
  whole.loop1_reset = whole.loop3_reset = 1;

  const auto narrow_columns = [&](TpDescriptor& part, int64_t start, int64_t count) {
    const InputRange range(columns, start, count);
    part.input_address = range.skipped;
    part.columns = range.size;
    set_window(part, whole.first_row, range.window_start, whole.tile_rows, range.window_size);
    part.output_address = start;
    part.loop1_count = count;
  };
  const auto narrow_rows = [&](TpDescriptor& part, int64_t start, int64_t count) {
    const InputRange range(rows, start, count);
    part.input_address = range.skipped * whole.row_bytes;
    part.rows = range.size;
    set_window(part, range.window_start, whole.first_column, range.window_size, whole.tile_columns);
    part.output_address = start * output.columns;
    part.loop3_count = count;
  };

  if (stays_whole(whole)) return {{whole}, output.bytes()};
  if (whole.planes < output.columns)
    return {split(whole, output.columns, chip, narrow_columns), output.bytes()};
  if (whole.planes < output.rows)
    return {split(whole, output.rows, chip, narrow_rows), output.bytes()};
  return {split_planes(whole, chip), output.bytes()};
}

}  // namespace npuforge::vivante
