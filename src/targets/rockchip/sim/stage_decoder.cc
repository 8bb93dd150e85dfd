// From the registers of DPU and DPU_RDMA to a list of stages.
#include <bit>
#include <cmath>

#include "base/error.h"
#include "targets/rockchip/hw/affine_fields.h"
#include "targets/rockchip/sim/elements.h"
#include "targets/rockchip/sim/stages.h"

namespace npuforge::rockchip {
namespace {

using Op = Stage::Op;

constexpr int64_t kMostStepLog2 = 22;

Operand constant(double value) {
  Operand operand;
  operand.registers.fill(value);
  return operand;
}

bool changes_nothing(const Stage& stage) {
  if (!stage.operand.is_uniform() || !stage.converter.is_identity()) return false;
  const double operand = stage.operand.registers[0];
  if (stage.op == Op::kAdd || stage.op == Op::kSubtract) return operand == 0;
  return stage.op == Op::kMultiply && operand == 1 && stage.shift == 0 && stage.negative_shift == 0;
}

class StageDecoder {
 public:
  StageDecoder(const Snapshot& registers, const runtime::SimulatedMemory& memory)
      : registers_(registers), memory_(memory) {
    result_.is_float = is_float(decode_type(registers, dpu::precision));
    result_.channels = registers[dpu::real_channels];
  }

  Pointwise decode(const LutEntries& lut) && {
    decode_weight_offsets();
    registers_.expect(core::shift, !result_.is_float || !set(core::shift));
    scale(1, number(core::shift), set(core::round_up));
    if (!set(kBsFields.bypass)) {
      decode_alu(kBsFields);
      decode_multiplier(kBsFields);
      decode_relu(kBsFields.relu_bypass, kBsFields.clamp, kBsFields.upper_clamp);
    }
    // This order is known for floats. For integers it is a guess.
    if (!set(kBnFields.bypass)) {
      decode_multiplier(kBnFields);
      decode_alu(kBnFields);
      decode_relu(kBnFields.relu_bypass, kBnFields.clamp, kBnFields.upper_clamp);
    }
    if (!set(dpu::ew_bypass)) {
      if (!set(dpu::ew_op_bypass) && !is_bare_table()) decode_elementwise();
      decode_relu(dpu::ew_relu_bypass, dpu::ew_clamp, dpu::ew_upper_clamp);
      if (!set(dpu::lut_bypass)) decode_table(lut);
    }
    decode_output_converter();
    return std::move(result_);
  }

 private:
  bool set(const Field& field) const { return registers_.is_set(field); }
  int32_t number(const Field& field) const { return static_cast<int32_t>(registers_[field]); }

  /// The 16-bit operands of the stages follow the precision of the processing, not of the input.
  Precision short_float() const {
    return decode_type(registers_, dpu::precision) == Precision::kBfloat16 ? Precision::kBfloat16
                                                                           : Precision::kFloat16;
  }

  /// A register operand: an integer, or the bits of a float as wide as the field.
  double immediate(const Field& field) const {
    if (!result_.is_float) return number(field);
    const uint32_t bits = field.bits(registers_.word(field));
    return field.width() == 16
               ? load_element(short_float(), base::bytes_of(std::span(&bits, 1)).data())
               : std::bit_cast<float>(bits);
  }

  void append(const Stage& stage) {
    if (!changes_nothing(stage)) result_.stages.push_back(stage);
  }
  void scale(double factor, int shift, bool ties_up) {
    append({Op::kMultiply, constant(factor), {}, shift, shift, ties_up && shift != 0});
  }

  Operand per_channel(const Field& address, size_t offset, size_t block_pitch, Precision type) {
    const size_t last = result_.channels - 1;
    const size_t size = last / Operand::kBlockChannels * block_pitch +
                        (last % Operand::kBlockChannels + 1) * bytes_of(type);
    const Placement placement =
        place_input(memory_, registers_[address] + offset, size, "the operands of each channel");
    result_.channel_operands.emplace_back(placement.bytes);
    return {Operand::Kind::kPerChannel, {}, placement.base(), type, block_pitch};
  }

  /// A block of channels holds those of its ALU operands, weight offsets and multipliers that are
  /// fetched, in this order.
  Operand fetched(const AffineFields& fields, const Field& wanted) {
    registers_.expect(wanted, set(wanted));
    size_t offset = 0;
    size_t block_pitch = 0;
    for (const Field* fetch :
         {&fields.fetch_alu, &fields.fetch_weight_offset, &fields.fetch_multiplier}) {
      if (fetch == &wanted) offset = block_pitch;
      if (set(*fetch))
        block_pitch += Operand::kBlockChannels * (fetch == &fields.fetch_alu ? 4 : 2);
    }
    const Precision wide = result_.is_float ? Precision::kFloat32 : Precision::kInt32;
    const Precision narrow = result_.is_float ? short_float() : Precision::kInt16;
    return per_channel(fields.address, offset, block_pitch,
                       &wanted == &fields.fetch_alu ? wide : narrow);
  }

  void decode_weight_offsets() {
    if (set(dpu::weight_offset_bypass)) return;
    registers_.expect(dpu::weight_offset_bypass, !result_.is_float && !set(dpu::from_rdma));
    result_.weight_offsets = set(dpu::weight_offset_from_memory)
                                 ? fetched(kBsFields, kBsFields.fetch_weight_offset)
                                 : constant(number(dpu::weight_offset));
  }

  void decode_alu(const AffineFields& fields) {
    if (set(fields.alu_bypass)) return;
    const auto op = static_cast<Op>(number(fields.alu_op));
    registers_.expect(fields.alu_op, op == Op::kAdd || op == Op::kSubtract);
    append({op, set(fields.alu_from_memory) ? fetched(fields, fields.fetch_alu)
                                            : constant(immediate(fields.alu_operand))});
  }

  void decode_multiplier(const AffineFields& fields) {
    if (set(fields.multiply_bypass)) return;
    append({.op = Op::kMultiply,
            .operand = set(fields.multiplier_from_memory) ? fetched(fields, fields.fetch_multiplier)
                                                          : constant(immediate(fields.multiplier)),
            .shift = number(fields.shift),
            .negative_shift = number(fields.negative_shift),
            .only_negative = set(fields.prelu)});
  }

  void decode_relu(const Field& bypass, const Field& clamp, const Field& upper_clamp) {
    if (set(bypass)) return;
    append({Op::kMaximum, constant(0)});
    if (set(clamp)) append({Op::kMinimum, constant(immediate(upper_clamp))});
  }

  Operand elementwise_operand() {
    Operand operand;
    if (!set(dpu::ew_from_memory)) {
      // The vendor never uses these registers: that channels take them in turn is a guess.
      operand.registers = {immediate(dpu::ew_operand_0), immediate(dpu::ew_operand_1),
                           immediate(dpu::ew_operand_2), immediate(dpu::ew_operand_3),
                           immediate(dpu::ew_operand_4), immediate(dpu::ew_operand_5),
                           immediate(dpu::ew_operand_6), immediate(dpu::ew_operand_7)};
      return operand;
    }
    registers_.expect(dpu::ew_from_memory, registers_.starts(kDpuRdma) &&
                                               !set(dpu_rdma::ew_disable) &&
                                               !set(dpu_rdma::shared_to_main));
    const int32_t size = number(dpu_rdma::ew_size);
    registers_.expect(dpu_rdma::ew_size, size >= (result_.is_float ? 2 : 1));
    constexpr Precision kIntegers[] = {Precision::kInt8, Precision::kInt16, Precision::kInt32};
    const Precision floats[] = {short_float(), Precision::kFloat32};
    const Precision type = result_.is_float ? floats[size - 2] : kIntegers[size - 1];

    registers_.expect(dpu_rdma::ew_mode, number(dpu_rdma::ew_mode) <= 1);
    if (!set(dpu_rdma::ew_mode))
      return per_channel(dpu_rdma::ew_address, 0, Operand::kBlockChannels * bytes_of(type), type);
    result_.operand_cube =
        decode_source(registers_, Reader::kOperand, type, result_.channels, memory_);
    operand.kind = Operand::Kind::kPerPixel;
    return operand;
  }

  /// For a lone table the vendor leaves the operation's fields at zero, which would read as a
  /// maximum with 0. A sigmoid then gives values below one half only if that has no effect.
  bool is_bare_table() const {
    if (set(dpu::lut_bypass) || set(dpu::ew_from_memory)) return false;
    for (const Field& unset : {dpu::ew_alu_op, dpu::ew_multiply, dpu::ew_operand_0})
      registers_.expect(unset, !set(unset));
    return true;
  }

  void decode_elementwise() {
    Stage stage{.op = Op::kMultiply,
                .operand = elementwise_operand(),
                .shift = number(dpu::ew_result_shift),
                .negative_shift = number(dpu::ew_negative_shift),
                .only_negative = set(dpu::ew_prelu)};
    if (!set(dpu::ew_multiply)) {
      stage.op = static_cast<Op>(number(dpu::ew_alu_op));
      registers_.expect(dpu::ew_alu_op,
                        stage.op <= Op::kSubtract && (result_.is_float || stage.op != Op::kDivide));
      registers_.expect(dpu::ew_prelu, !stage.only_negative);
    }
    if (!set(dpu::ew_converter_bypass)) {
      stage.converter = {number(dpu::ew_offset), number(dpu::ew_scale), number(dpu::ew_shift),
                         set(dpu::ew_add_first), set(dpu::ew_round_up)};
      registers_.expect(dpu::ew_converter_bypass,
                        !result_.is_float || stage.converter.is_identity());
    }
    append(stage);
  }

  void decode_table(const LutEntries& lut) {
    registers_.expect(dpu::lut_mode, number(dpu::lut_mode) == kUsualLutMode);
    const auto half = [&](const Field& start, const Field& end, const Field& step_log2,
                          LookupTable::Slope below, LookupTable::Slope above) {
      registers_.expect(step_log2, number(step_log2) <= kMostStepLog2);
      registers_.expect(end, registers_[end] - registers_[start] == int64_t{kLutEntries - 1}
                                                                        << number(step_log2));
      return LookupTable::Half{number(start), number(end), number(step_log2), below, above};
    };
    result_.table = std::make_shared<LookupTable>(
        LookupTable{{half(dpu::le_start, dpu::le_end, dpu::le_step_log2,
                          {number(dpu::le_slope_below), number(dpu::le_shift_below)},
                          {number(dpu::le_slope_above), number(dpu::le_shift_above)}),
                     half(dpu::lo_start, dpu::lo_end, dpu::lo_step_log2,
                          {number(dpu::lo_slope_below), number(dpu::lo_shift_below)},
                          {number(dpu::lo_slope_above), number(dpu::lo_shift_above)})},
                    lut});
    registers_.expect(dpu::lo_start, number(dpu::lo_start) == number(dpu::le_end));
    result_.stages.push_back({Op::kLookUp});
  }

  /// Its scale and offset are integers for floats too.
  void decode_output_converter() {
    const Field& unused = result_.is_float ? dpu::output_shift : dpu::output_minus_exponent;
    registers_.expect(unused, !set(unused));
    const Stage offset{Op::kAdd, constant(number(dpu::output_offset))};
    if (set(dpu::output_add_first)) append(offset);
    scale(number(dpu::output_scale), number(dpu::output_shift), set(dpu::output_round_up));
    if (!set(dpu::output_add_first)) append(offset);
    scale(std::ldexp(1.0, -number(dpu::output_minus_exponent)), 0, false);
  }

  const Snapshot& registers_;
  const runtime::SimulatedMemory& memory_;
  Pointwise result_;
};

}  // namespace

Precision decode_type(const Snapshot& registers, const Field& field) {
  const auto type = static_cast<Precision>(registers[field]);
  registers.expect(field, type <= Precision::kFloat32);
  return type;
}

Source decode_source(const Snapshot& registers, Reader reader, Precision type, size_t channels,
                     const runtime::SimulatedMemory& memory) {
  const bool main = reader == Reader::kMain;
  // A shared read takes the even surfaces from the main reader and the odd ones from the other.
  const bool shared = registers.is_set(main ? dpu_rdma::shared_to_main : dpu_rdma::shared_to_ew);
  const bool main_fields = main || shared;
  const int64_t address = registers[main_fields ? dpu_rdma::source : dpu_rdma::ew_address];
  const int64_t row_skip = registers[main_fields ? dpu_rdma::row_skip : dpu_rdma::ew_row_skip];
  const int64_t surface_skip =
      registers[main_fields ? dpu_rdma::surface_skip : dpu_rdma::ew_surface_skip];

  Cube cube{static_cast<size_t>(registers[dpu_rdma::width]),
            static_cast<size_t>(registers[dpu_rdma::height]), surfaces_of(channels, type)};
  cube.row_pitch = (cube.width + row_skip) * kAtomBytes;
  // The last row has no skip.
  cube.group_pitch =
      static_cast<int64_t>((cube.height - 1) * cube.row_pitch + cube.width * kAtomBytes) +
      surface_skip;
  if (shared) {
    registers.expect(dpu_rdma::ew_row_skip, registers[dpu_rdma::ew_row_skip] == row_skip);
    registers.expect(dpu_rdma::ew_surface_skip,
                     registers[dpu_rdma::ew_surface_skip] == surface_skip);
    cube.group_surfaces = 2;
    cube.surface_pitch = registers[dpu_rdma::ew_address] - address;
  }
  return {type, cube, cube.place_input(memory, address, main ? "the source" : "the operand")};
}

Pointwise decode_pointwise(const Snapshot& registers, const LutEntries& lut,
                           const runtime::SimulatedMemory& memory) {
  return StageDecoder(registers, memory).decode(lut);
}

}  // namespace npuforge::rockchip
