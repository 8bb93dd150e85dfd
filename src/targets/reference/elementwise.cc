#include "targets/reference/functions.h"
#include "targets/reference/operators.h"

namespace npuforge::reference::general {
namespace {

/// An Add has no `operation`.
template <typename Wide>
class Mapping {
 public:
  Mapping(const ir::Node& node, std::optional<ir::Elementwise> operation)
      : operation_(operation), output_type_(node.output().type) {
    const size_t operands = operation ? ir::traits_of(operation->function).operands : 2;
    for (size_t i = 0; i < node.op().inputs.size(); ++i) {
      const ir::Tensor& input = node.input(i);
      if (i < operands) {
        sources_.push_back({input.type, StridedWalk::broadcast(input.shape, node.output().shape)});
      } else {
        parameter_types_.push_back(input.type);
      }
    }
  }

  void operator()(const Operands& operands, Range range) const {
    Evaluation<Wide> chunk(sources_.back().type, output_type_, *operands.faults);
    for (size_t i = 0; i < parameter_types_.size(); ++i)
      chunk.parameters[i] = parameter(operands, sources_.size() + i, parameter_types_[i]);
    for_each_chunk(range, [&](Range part) {
      chunk.count = part.size();
      for (size_t i = 0; i < sources_.size(); ++i)
        sources_[i].load(operands.inputs[i], part, chunk.operands[i].data());
      operation_ ? evaluate(*operation_, chunk) : add(chunk);
      store(output_type_, chunk.operands[0].data(), part, operands.outputs[0]);
    });
  }

 private:
  Wide parameter(const Operands& operands, size_t index, ElementType type) const {
    if (operation_->function == ir::Function::kNegate) return zero_point_of(operands, index, type);
    const auto value = numeric::load_value<Wide>(type, operands.inputs[index]);
    if (operation_->function != ir::Function::kMultiply) return value;
    const bool valid = value >= 0 && value <= (sources_[0].type == ElementType::kInt32 ? 63 : 0);
    operands.faults->undefined_unless(valid, "its shift is not 0, or for int32 not 0 to 63");
    return valid ? value : 0;
  }

  std::optional<ir::Elementwise> operation_;
  ElementType output_type_;
  std::vector<Source> sources_;
  std::vector<ElementType> parameter_types_;
};

RangeKernel map(const ir::Node& node, std::optional<ir::Elementwise> operation) {
  const size_t count = node.output().elements();
  if (numeric::is_float(node.input().type) || numeric::is_float(node.output().type))
    return {count, Mapping<double>(node, operation)};
  return {count, Mapping<int64_t>(node, operation)};
}

int32_t interpolate(const uint8_t* table, int16_t value, runtime::Faults& faults) {
  constexpr int kFractionBits = 7;
  const uint8_t* entry = table + ((value >> kFractionBits) + 256) * sizeof(int16_t);
  const int32_t below = base::load<int16_t>(entry);
  const int32_t rise = base::load<int16_t>(entry + sizeof(int16_t)) - below;
  faults.undefined_unless(std::in_range<int16_t>(rise), "two entries are more than 16 bits apart");
  return (below << kFractionBits) + rise * (value & ((1 << kFractionBits) - 1));
}

}  // namespace

RangeKernel make(const ir::Node& node, const ir::Add& /*add*/) { return map(node, std::nullopt); }

RangeKernel make(const ir::Node& node, const ir::Elementwise& operation) {
  return map(node, operation);
}

RangeKernel make(const ir::Node& node, const ir::Lookup& /*lookup*/) {
  const size_t count = node.output().elements();
  if (node.input().type == ElementType::kInt8) {
    return {count, [](const Operands& operands, Range range) {
              const uint8_t* values = operands.inputs[0];
              std::transform(
                  values + range.begin, values + range.end, operands.outputs[0] + range.begin,
                  [table = operands.inputs[1]](uint8_t byte) { return table[byte ^ 0x80]; });
            }};
  }
  return {count, [](const Operands& operands, Range range) {
            for (size_t i = range.begin; i < range.end; ++i) {
              const auto value = base::load<int16_t>(operands.inputs[0] + i * sizeof(int16_t));
              base::store(operands.outputs[0] + i * sizeof(int32_t),
                          interpolate(operands.inputs[1], value, *operands.faults));
            }
          }};
}

}  // namespace npuforge::reference::general
