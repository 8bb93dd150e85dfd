#include "targets/rockchip/compile/stage_encoder.h"

#include <bit>

#include "numeric/float16.h"
#include "targets/rockchip/compile/weights.h"
#include "targets/rockchip/hw/affine_fields.h"

namespace npuforge::rockchip::compile {
namespace {

using Op = Elementwise::Op;

class StageEncoder {
 public:
  StageEncoder(Precision type, Registers& task) : is_float_(is_float(type)), task_(task) {}

  void encode_affine(const Affine& stage, const AffineFields& fields) {
    const Affine::PerChannel& fetched = stage.per_channel;
    const bool adds = stage.addend || fetched.addends;
    const bool multiplies = stage.multiplier || fetched.multipliers;
    task_.set(fields.bypass, !adds && !multiplies && !stage.relu);
    task_.set(fields.alu_bypass, !adds);
    task_.set(fields.multiply_bypass, !multiplies);
    if (adds) {
      task_.set(fields.alu_op, static_cast<int>(Op::kAdd));
      task_.set(fields.alu_from_memory, fetched.addends);
      set_number(fields.alu_operand, stage.addend.value_or(0));
    }
    if (multiplies) {
      task_.set(fields.multiplier_from_memory, fetched.multipliers);
      set_number(fields.multiplier, stage.multiplier.value_or(0));
      task_.set(fields.shift, stage.shift);
      task_.set(fields.negative_shift, stage.shift);
      task_.set(fields.prelu, stage.only_negative);
    }
    encode_relu(stage, fields.relu_bypass, fields.clamp, fields.upper_clamp);
    task_.set(fields.fetch_alu, fetched.addends);
    task_.set(fields.fetch_weight_offset, fetched.weight_offsets);
    task_.set(fields.fetch_multiplier, fetched.multipliers);
    if (operand_bytes(fetched) != 0) task_.point(fields.address, fetched.address);
  }

  void bypass_elementwise() {
    for (const Field& flag : {dpu::ew_op_bypass, dpu::ew_converter_bypass, dpu::ew_relu_bypass,
                              dpu::ew_scale, dpu_rdma::ew_disable}) {
      task_.set(flag, 1);
    }
  }

  void encode_elementwise(const Elementwise& stage) {
    const int size = std::bit_width(bytes_of(stage.operand.type));
    task_.set(dpu::ew_from_memory, 1);
    task_.set(dpu::ew_operand_size, size);
    task_.set(dpu_rdma::ew_size, size);
    task_.set(dpu::ew_operand_mode, !stage.per_channel);
    task_.set(dpu_rdma::ew_mode, !stage.per_channel);
    task_.point(dpu_rdma::ew_address, stage.operand.address);
    if (stage.op == Op::kMultiply) {
      task_.set(dpu::ew_multiply, 1);
      task_.set(dpu::ew_converter_bypass, is_float_);
    } else {
      task_.set(dpu::ew_alu_op, static_cast<int>(stage.op));
    }
    task_.set(dpu::ew_add_first, !is_float_);
    task_.set(dpu::ew_offset, stage.offset);
    task_.set(dpu::ew_scale, stage.scale);
    task_.set(dpu::ew_shift, stage.shift);
    encode_relu(stage, dpu::ew_relu_bypass, dpu::ew_clamp, dpu::ew_upper_clamp);
  }

  void encode_table(const Table& table) {
    task_.set(dpu::lut_mode, kUsualLutMode);
    task_.set(dpu::le_step_log2, Table::kStepLog2);
    task_.set(dpu::lo_step_log2, Table::kStepLog2);
    task_.set(dpu::le_start, -Table::kReach);
    task_.set(dpu::lo_end, Table::kReach);
    task_.set(dpu::le_slope_below, table.below.scale);
    task_.set(dpu::le_shift_below, table.below.shift);
    task_.set(dpu::lo_slope_above, table.above.scale);
    task_.set(dpu::lo_shift_above, table.above.shift);
  }

  void encode_output(const OutputConverter& output) {
    task_.set(dpu::output_scale, output.scale);
    task_.set(is_float_ ? dpu::output_minus_exponent : dpu::output_shift, output.shift);
    task_.set(dpu::output_offset, output.offset);
  }

 private:
  /// An integer, or the bits of a float as wide as the field.
  void set_number(const Field& field, double value) {
    if (!is_float_) return task_.set(field, static_cast<int64_t>(value));
    const auto single = static_cast<float>(value);
    task_.values.set(
        field, field.width() == 16 ? numeric::to_float16(single) : std::bit_cast<uint32_t>(single));
  }

  void encode_relu(const auto& stage, const Field& bypass, const Field& clamp,
                   const Field& ceiling) {
    task_.set(bypass, !stage.relu);
    task_.set(clamp, stage.ceiling.has_value());
    set_number(ceiling, stage.ceiling.value_or(0));
  }

  bool is_float_;
  Registers& task_;
};

}  // namespace

void encode_stages(const Stages& stages, Precision type, Registers& task) {
  StageEncoder encoder(type, task);
  encoder.encode_affine(stages.bs, kBsFields);
  encoder.encode_affine(stages.bn, kBnFields);
  task.set(dpu::ew_bypass, !stages.ew && !stages.table);
  task.set(dpu::lut_bypass, !stages.table);
  if (stages.ew) {
    encoder.encode_elementwise(*stages.ew);
  } else {
    encoder.bypass_elementwise();
  }
  if (stages.table) encoder.encode_table(*stages.table);
  encoder.encode_output(stages.output);
}

bool fetches_operands(const Stages& stages) {
  return stages.ew ||
         operand_bytes(stages.bs.per_channel) + operand_bytes(stages.bn.per_channel) != 0;
}

}  // namespace npuforge::rockchip::compile
