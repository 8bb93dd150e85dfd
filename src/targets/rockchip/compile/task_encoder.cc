#include "targets/rockchip/compile/task_encoder.h"

#include <algorithm>

#include "numeric/float16.h"
#include "targets/rockchip/compile/cbuf.h"
#include "targets/rockchip/compile/stage_encoder.h"
#include "targets/rockchip/compile/weights.h"

namespace npuforge::rockchip::compile {
namespace {

constexpr int64_t kAtom = kAtomBytes;
constexpr int kLongestBurst = 15;

int code_of(Precision type) { return static_cast<int>(type); }

void set_all(Registers& task, std::initializer_list<Field> fields, int64_t value) {
  for (const Field& field : fields) task.set(field, value);
}

int64_t row_skip(const Cube& cube) {
  return cube.height == 1 ? 0 : cube.row_pitch / kAtom - cube.width;
}

/// From the end of the cube's part of one surface to its start `surfaces` further on.
int64_t surface_skip(const Cube& cube, int surfaces) {
  return surfaces * cube.surface_pitch - (cube.height - 1) * cube.row_pitch - cube.width * kAtom;
}

/// As the vendor does, tasks that apply a table stay in one bank of registers.
void encode_banking(bool applies_table, Registers& task) {
  if (applies_table) {
    set_all(task,
            {dpu::clear_executer, dpu::clear_pointer, dpu_rdma::clear_executer,
             dpu_rdma::clear_pointer},
            1);
  } else {
    set_all(task,
            {dpu::alternate_by_pointer, dpu::alternate_executer, dpu::alternate,
             dpu_rdma::alternate_by_pointer, dpu_rdma::alternate_executer, dpu_rdma::alternate},
            1);
  }
}

/// The DPU and what DPU_RDMA repeats of it, for `group` channels at a time.
void encode_dpu(Precision type, const Stages& stages, const Cube& output, int32_t group,
                Registers& task) {
  encode_banking(stages.table != nullptr, task);
  encode_stages(stages, type, task);
  set_all(task, {dpu::burst, dpu_rdma::burst}, kLongestBurst);
  task.set(dpu_rdma::arbitration, 0x01010101);
  set_all(task,
          {dpu::precision, dpu::input_precision, dpu_rdma::precision, dpu_rdma::input_precision},
          code_of(type));
  task.set(dpu::output_precision, code_of(output.type));
  task.set(dpu::narrow_to_float16, output.type == Precision::kFloat16);

  set_all(task, {dpu::width, dpu::writer_width, dpu_rdma::width}, output.width);
  set_all(task, {dpu::height, dpu::writer_height, dpu_rdma::height}, output.height);
  set_all(task, {dpu::channels, dpu::writer_channels, dpu_rdma::channels},
          base::round_up(output.channels, group));
  task.set(dpu::real_channels, output.channels);

  const int32_t group_surfaces = group / atom_channels(output.type);
  task.set(dpu::to_memory, 1);
  task.point(dpu::destination, output.address);
  set_all(task, {dpu::row_skip, dpu::row_skip_again}, row_skip(output));
  set_all(task, {dpu::group_surfaces, dpu::middle_group_surfaces, dpu::last_group_surfaces},
          group_surfaces);
  task.set(dpu::surface_pitch, output.surface_pitch);
  task.set(dpu::group_pitch, output.surface_pitch * group_surfaces);
}

/// If it is `shared`, the main reader, which a convolution leaves idle, takes every other surface.
void encode_operand(const Cube& operand, bool shared, Registers& task) {
  const int64_t skip = surface_skip(operand, shared ? 2 : 1);
  task.set(dpu_rdma::ew_surface_pitch, operand.surface_pitch);
  task.set(dpu_rdma::ew_row_skip, row_skip(operand));
  task.set(dpu_rdma::ew_surface_skip, skip);
  if (!shared) return;
  set_all(task, {dpu_rdma::shared_read, dpu_rdma::shared_to_ew}, 1);
  task.set(dpu_rdma::main_disable, 0);
  task.point(dpu_rdma::source, operand.address);
  task.point(dpu_rdma::ew_address, operand.address + operand.surface_pitch);
  task.set(dpu_rdma::row_skip, row_skip(operand));
  task.set(dpu_rdma::surface_skip, skip);
}

void encode_features(const Cube& input, int32_t stored_channels, Registers& task) {
  task.point(cna::feature_address, input.address);
  task.set(cna::input_width, loaded_width(input));
  task.set(cna::fetch_width, input.width);
  set_all(task, {cna::input_height, cna::fetch_height}, input.height);
  set_all(task, {cna::channels, cna::fetch_channels}, stored_channels);
  task.set(cna::real_channels, (input.channels - 1) % kRealChannelSpan + 1);
  task.set(cna::entries_per_row, cbuf_entries(input));
  task.set(cna::bursts, kLongestBurst << 16 | kLongestBurst);

  // Rows are fetched one by one if they are packed, and else in fours, which the strides count.
  const int64_t line = input.row_pitch / input.pixel_bytes() * (input.packed ? 1 : 4);
  task.set(cna::line_stride, line);
  task.set(cna::surface_stride,
           (input.surface_pitch / input.pixel_bytes() - line) & cna::surface_stride.mask());
  set_all(task, {cna::packed_input, cna::group_line_off}, input.packed);
  if (input.packed) task.set(cna::packed_channels, kOnePackedChannel + input.channels - 1);
  set_all(task,
          {cna::converter_bypass, cna::add_first, cna::signed_input, cna::scale_0, cna::scale_1,
           cna::scale_2, cna::scale_3},
          1);
}

void encode_window(const Convolution& convolution, Registers& task) {
  const auto& [rows, columns] = convolution.window;
  task.set(cna::kernel_height, rows.taps);
  task.set(cna::kernel_width, columns.taps);
  task.set(cna::stride_y, rows.stride);
  task.set(cna::stride_x, columns.stride);
  task.set(cna::dilation_y, rows.dilation);
  task.set(cna::dilation_x, columns.dilation);
  task.set(cna::pad_top, rows.pad_before);
  task.set(cna::pad_left, columns.pad_before);
  set_all(task, {cna::output_width, core::output_width}, columns.output);
  task.set(core::output_height, rows.output);
  task.set(cna::output_pixels, convolution.window.output_pixels());
  // A depthwise convolution pads odd channels with the second byte.
  const int32_t pad = convolution.pad_value;
  task.values.set(cna::pad_value, convolution.depthwise ? pad * 256 + (pad & 0xFF) : pad);
}

/// How many rows are fetched ahead changes no result. Each of these has run on boards for its kind
/// of task: the vendor's number, Mesa's, and that of published matrix products.
int32_t feature_grains(const Convolution& convolution) {
  const int32_t rows = convolution.input.height;
  if (convolution.output.type != Precision::kInt8) return rows + 1;
  return convolution.input.packed ? rows : 51 + convolution.window.rows.stride;
}

Registers encode_convolution(const Convolution& convolution, const Tile& tile) {
  const auto& [input, output, window, depthwise, weights, pad, weight_offset, stages] = convolution;
  const Filter filter = Filter::of(convolution);
  const int32_t group = group_channels(input.type, depthwise);
  Registers task{kCna.enable_bit | kCore.enable_bit | kDpu.enable_bit};
  if (fetches_operands(stages)) task.units |= kDpuRdma.enable_bit;

  set_all(task, {cna::precision, cna::input_precision, core::precision}, code_of(input.type));
  set_all(task, {cna::mode, dpu::convolution_mode, dpu_rdma::convolution_mode},
          depthwise ? kDepthwiseMode : kDirectMode);
  task.set(core::depthwise, depthwise);
  task.set(core::quantized, output.type == Precision::kInt8 || output.type == Precision::kFloat32);
  task.set(core::output_channels, base::round_up(output.channels, group));
  encode_features(input, filter.stored_channels(), task);
  encode_window(convolution, task);
  task.set(cna::feature_grains,
           std::min<int64_t>(feature_grains(convolution), cna::feature_grains.highest()));

  task.point(cna::weight_address, weights);
  task.set(cna::kernels, filter.kernels);
  task.set(cna::kernel_bytes, filter.kernel_bytes());
  task.set(cna::weight_bytes, filter.bytes());
  task.set(cna::data_banks, tile.data_banks);
  task.set(cna::weight_banks, kBanks - tile.data_banks);
  task.set(cna::weight_reuse, tile.reuses_weights);

  encode_dpu(input.type, stages, output, group, task);
  const bool fetches_offsets = stages.bs.per_channel.weight_offsets;
  task.set(dpu::weight_offset_from_memory, fetches_offsets);
  task.set(dpu::weight_offset_bypass, !fetches_offsets && !weight_offset);
  task.set(dpu::weight_offset, weight_offset.value_or(0));
  task.set(dpu_rdma::main_disable, 1);
  if (stages.ew && !stages.ew->per_channel) encode_operand(stages.ew->operand, !depthwise, task);
  return task;
}

Registers encode_pass(const Pass& pass) {
  const auto& [input, output, stages] = pass;
  Registers task{kDpu.enable_bit | kDpuRdma.enable_bit};
  const int32_t group = std::max(atom_channels(input.type), atom_channels(output.type));
  encode_dpu(input.type, stages, output, group, task);
  // The vendor's passes treat whole atoms as real. Floats keep zeros in their padding instead.
  if (!is_float(input.type)) task.set(dpu::real_channels, task.values[dpu::channels]);
  set_all(task, {dpu::from_rdma, dpu_rdma::from_memory, dpu::weight_offset_bypass}, 1);
  task.set(dpu_rdma::widen_float16, input.type == Precision::kFloat16);
  task.point(dpu_rdma::source, input.address);
  task.set(dpu_rdma::row_skip, row_skip(input));
  task.set(dpu_rdma::surface_skip, surface_skip(input, 1));
  if (stages.ew && !stages.ew->per_channel) encode_operand(stages.ew->operand, false, task);
  return task;
}

/// The reader repeats each atom four times, and the writer deals these out to two "surfaces",
/// which are the even and the odd rows. Atoms pass as bytes, whatever they hold.
Registers encode_upsampling(const Upsampling& upsampling) {
  Cube input = upsampling.input;
  Cube even_rows = upsampling.output;
  even_rows.height = input.height;
  even_rows.surface_pitch = std::exchange(even_rows.row_pitch, 2 * even_rows.row_pitch);
  input.type = even_rows.type = Precision::kInt8;
  input.channels = even_rows.channels = kAtom;
  input.surface_pitch -= surface_skip(input, 1);

  Registers task = encode_pass({input, even_rows});
  set_all(task, {dpu::input_precision, dpu_rdma::input_precision}, code_of(Precision::kInt16));
  task.set(dpu_rdma::channels, atom_channels(Precision::kInt16));
  task.set(dpu_rdma::width, input.width);
  task.set(dpu_rdma::unpool, 1);
  set_all(task,
          {dpu_rdma::unpool_height, dpu_rdma::unpool_width, dpu_rdma::unpool_stride_y,
           dpu_rdma::unpool_stride_x, dpu::group_surfaces, dpu::middle_group_surfaces,
           dpu::last_group_surfaces},
          2);
  task.set(dpu::group_pitch, upsampling.output.surface_pitch);
  return task;
}

/// 2^16 / taps. For floats it has the form of a float16, whose range it may pass.
int64_t reciprocal(int32_t taps, Precision type) {
  constexpr int kExponentBit = 10;
  if (is_float(type)) return numeric::to_float16(1.0F / taps) + (16 << kExponentBit);
  return ((1 << 16) + taps / 2) / taps;
}

Registers encode_pooling(const Pooling& pooling) {
  const auto& [input, output, window, average] = pooling;
  const auto& [rows, columns] = window;
  Registers task{kPpu.enable_bit | kPpuRdma.enable_bit};
  set_all(task,
          {ppu::alternate_by_pointer, ppu::alternate_executer, ppu::alternate,
           ppu_rdma::alternate_by_pointer, ppu_rdma::alternate_executer, ppu_rdma::alternate,
           ppu::from_rdma},
          1);
  set_all(task, {ppu::input_width, ppu_rdma::width}, input.width);
  set_all(task, {ppu::input_height, ppu_rdma::height}, input.height);
  set_all(task, {ppu::input_channels, ppu::output_channels, ppu_rdma::channels},
          base::round_up(input.channels, atom_channels(input.type)));
  task.point(ppu_rdma::source, input.address);
  task.set(ppu_rdma::row_pitch, input.row_pitch);
  task.set(ppu_rdma::surface_pitch, input.surface_pitch);
  task.set(ppu_rdma::element_size, bytes_of(input.type));

  task.set(ppu::method, average ? 0 : 1);
  task.set(ppu::kernel_height, rows.taps);
  task.set(ppu::kernel_width, columns.taps);
  task.set(ppu::stride_y, rows.stride);
  task.set(ppu::stride_x, columns.stride);
  task.set(ppu::pad_top, rows.pad_before);
  task.set(ppu::pad_left, columns.pad_before);
  task.set(ppu::pad_bottom, overhang(rows));
  task.set(ppu::pad_right, overhang(columns));
  if (average) {
    task.set(ppu::height_reciprocal, reciprocal(rows.taps, input.type));
    task.set(ppu::width_reciprocal, reciprocal(columns.taps, input.type));
  }

  task.set(ppu::output_width, output.width);
  task.set(ppu::output_height, output.height);
  task.point(ppu::destination, output.address);
  task.set(ppu::row_skip, row_skip(output));
  task.set(ppu::surface_pitch, output.surface_pitch);
  task.set(ppu::surface_atoms_again, output.surface_pitch / kAtom);
  task.set(ppu::precision, code_of(output.type));
  task.set(ppu::burst, 3);
  return task;
}

}  // namespace

Registers encode(const Tile& tile) {
  const Work& work = tile.work;
  if (const auto* convolution = std::get_if<Convolution>(&work))
    return encode_convolution(*convolution, tile);
  if (const auto* pass = std::get_if<Pass>(&work)) return encode_pass(*pass);
  if (const auto* pooling = std::get_if<Pooling>(&work)) return encode_pooling(*pooling);
  if (const auto* upsampling = std::get_if<Upsampling>(&work))
    return encode_upsampling(*upsampling);
  return std::get<Registers>(work);
}

Registers encode_table_load(std::shared_ptr<const Table> table, Address scratch) {
  const Cube atom{.address = scratch, .channels = kAtom};
  Registers task = encode_pass({atom, atom});
  task.table_to_load = std::move(table);
  return task;
}

}  // namespace npuforge::rockchip::compile
