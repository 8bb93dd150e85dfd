// Operators with int16 results, on the loops of kernels/micro/word_kernels.h.
#include "kernels/drivers/support.h"
#include "targets/cpu/shortcuts.h"

namespace npuforge::cpu {
namespace {

using enum ElementType;
using kernels::kMostVectorLanes;
using kernels::Range;
using kernels::Scheduler;
using kernels::SumsToWords;
using kernels::WordCombination;
using kernels::WordKernels;
using numeric::Rescale;
using numeric::Rounding;
using runtime::HostKernel;
using runtime::Operands;

/// In the Scheduler's multiply-adds.
constexpr double kWorkPerWord = 24;
/// Threads share no cache line of the output.
constexpr size_t kGranule = 64;

const WordKernels* loops() { return kernels::word_kernels(kernels::default_instruction_set()); }

bool is_symmetric(const ir::Tensor& tensor, ElementType type) {
  return tensor.type == type && tensor.encoding().zero_point == 0;
}

/// The tables of a SumsToWords.
struct RescaleTables {
  explicit RescaleTables(const std::vector<Rescale>& rescales)
      : period(base::round_up(kMostVectorLanes, rescales.size())) {
    for (size_t i = 0; i < period + kMostVectorLanes; ++i) {
      const Rescale& rescale = rescales[i % rescales.size()];
      if (rescale.rounding == Rounding::kDouble) {
        multipliers.push_back(static_cast<int32_t>(rescale.multiplier));
        shifts.push_back(rescale.shift);
      } else {
        factors.push_back(rescale.factor());
      }
    }
  }

  size_t period;
  std::vector<double> factors;
  std::vector<int32_t> multipliers;
  std::vector<int32_t> shifts;
};

std::optional<SumsToWords::Rule> rule_of(const std::vector<Rescale>& rescales) {
  // Beyond this a product may leave 64 bits, and is then no longer exact in the reference.
  constexpr int64_t kLargestHalfUpMultiplier = UINT16_MAX;
  const Rounding rounding = rescales[0].rounding;
  for (const Rescale& rescale : rescales) {
    if (rescale.rounding != rounding ||
        (rounding == Rounding::kHalfUp && rescale.multiplier > kLargestHalfUpMultiplier))
      return std::nullopt;
  }
  if (rounding == Rounding::kHalfUp) return SumsToWords::Rule::kHalfUp;
  return rounding == Rounding::kDouble ? SumsToWords::Rule::kDouble : SumsToWords::Rule::kFloat64;
}

std::optional<WordCombination> combination_of(const ir::Combine& combine) {
  using enum ir::Combine::Rule;
  const auto narrow = [](const Rescale& rescale) {
    return WordCombination::Rescale{static_cast<int32_t>(rescale.multiplier), rescale.shift};
  };
  const ir::Epilogue& epilogue = combine.epilogue;
  if (epilogue.rescales[0].rounding != Rounding::kDouble) return std::nullopt;
  WordCombination combination{.rule = WordCombination::Rule::kProduct,
                              .output = narrow(epilogue.rescales[0]),
                              .min = epilogue.min,
                              .max = epilogue.max};
  if (combine.rule == kProduct) return combination;

  // With factors below 1, each term then fits 31 bits.
  constexpr int32_t kMostHeadroomBits = 15;
  if ((combine.rule != kSum && combine.rule != kDifference) ||
      combine.headroom_bits > kMostHeadroomBits)
    return std::nullopt;
  combination.rule =
      combine.rule == kSum ? WordCombination::Rule::kSum : WordCombination::Rule::kDifference;
  combination.headroom_bits = combine.headroom_bits;
  for (size_t i = 0; i < 2; ++i) {
    const Rescale& rescale = combine.input_rescales[i];
    if (rescale.rounding != Rounding::kDouble || rescale.shift < 31) return std::nullopt;
    combination.inputs[i] = narrow(rescale);
  }
  return combination;
}

}  // namespace

HostKernel requantize_to_words(const ir::Node& node, kernels::Workspace& workspace) {
  const auto* requantize = node.as<ir::Requantize>();
  if (!requantize || !is_symmetric(node.input(), kInt48) || !is_symmetric(node.output(), kInt16) ||
      !loops())
    return {};
  const ir::Epilogue& epilogue = requantize->epilogue;
  const std::optional<SumsToWords::Rule> rule = rule_of(epilogue.rescales);
  if (!rule) return {};
  const auto tables = std::make_shared<const RescaleTables>(epilogue.rescales);
  const SumsToWords rescale{.rule = *rule,
                            .period = tables->period,
                            .factors = tables->factors.data(),
                            .multipliers = tables->multipliers.data(),
                            .shifts = tables->shifts.data(),
                            .min = epilogue.min,
                            .max = epilogue.max};
  const size_t count = node.output().elements();
  return [tables, rescale, count, loop = loops()->requantize,
          scheduler = Scheduler(workspace, kWorkPerWord * count)](const Operands& operands) {
    scheduler.share(count, kGranule, [&](Range range, uint8_t* /*scratch*/) {
      loop(rescale, range.begin % rescale.period,
           operands.inputs[0] + range.begin * sizeof(int64_t), range.size(),
           operands.outputs[0] + range.begin * sizeof(int16_t));
    });
  };
}

HostKernel combine_words(const ir::Node& node, kernels::Workspace& workspace) {
  const auto* combine = node.as<ir::Combine>();
  if (!combine || !loops()) return {};
  for (const ir::Tensor* tensor : {&node.input(0), &node.input(1), &node.output()}) {
    if (!is_symmetric(*tensor, kInt16) || tensor->elements() != node.output().elements()) return {};
  }
  const std::optional<WordCombination> combination = combination_of(*combine);
  if (!combination) return {};
  const size_t count = node.output().elements();
  return [combination = *combination, count, loop = loops()->combine,
          scheduler = Scheduler(workspace, kWorkPerWord * count)](const Operands& operands) {
    scheduler.share(count, kGranule, [&](Range range, uint8_t* /*scratch*/) {
      const size_t offset = range.begin * sizeof(int16_t);
      loop(combination, operands.inputs[0] + offset, operands.inputs[1] + offset, range.size(),
           operands.outputs[0] + offset);
    });
  };
}

}  // namespace npuforge::cpu
