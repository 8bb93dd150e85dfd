// An operand has only 256 bytes, so its term comes from a table, whatever its rescale. Tables
// are slow to read by the vector, though, and the roundings between the rescales seldom show. So
// the result is estimated with a known error first, and the tables settle only what is in doubt.
#include <array>
#include <cmath>

#include "kernels/addition.h"
#include "kernels/drivers/requantizer.h"
#include "kernels/drivers/support.h"

namespace npuforge::kernels {
namespace {

constexpr size_t kBlockElements = 2048;
/// Two look-ups, in multiply-adds.
constexpr double kWorkPerElement = 50;
constexpr double kWorkPerEstimate = 8;

using TermTable = std::array<uint32_t, 256>;

TermTable terms_of(const Addition::Operand& operand, int32_t headroom_bits) {
  TermTable terms{};
  for (size_t byte = 0; byte < terms.size(); ++byte) {
    terms[byte] = operand.rescale.apply(operand.encoding.decode(byte) << headroom_bits);
  }
  return terms;
}

/// What a value of this magnitude can become on its way through a rescale.
double largest_inside(const numeric::Rescale& rescale, double magnitude) {
  const bool raised = rescale.rounding == numeric::Rounding::kDouble && rescale.shift < 31;
  return magnitude * std::max(rescale.factor(), raised ? std::ldexp(1, 31 - rescale.shift) : 1);
}

/// Nothing if a value could wrap, or if too many estimates would be in doubt.
std::optional<SumEstimate> estimate_of(const Addition& addition) {
  const numeric::Rescale& last = addition.epilogue.rescales[0];
  const double raised = std::ldexp(1, addition.headroom_bits);
  const std::array operands{addition.first, addition.second};
  double largest_sum = 2;
  for (const Addition::Operand& operand : operands) {
    if (largest_inside(operand.rescale, 255 * raised) >= INT32_MAX) return std::nullopt;
    largest_sum += 255 * raised * operand.rescale.factor();
  }
  if (largest_inside(last, largest_sum) >= 0x1p30) return std::nullopt;

  SumEstimate estimate{.fraction_bits = 30 - std::ilogb(largest_sum * last.factor() + 2),
                       .clamp = byte_clamp(addition.epilogue)};
  const double one = std::ldexp(1, estimate.fraction_bits);
  // Each term is off by less than 1, and each rounded factor by 1/2 for each step of its byte.
  const bool twice = last.rounding == numeric::Rounding::kDouble && last.shift > 31;
  const double error =
      (2 * last.factor() + (twice ? std::ldexp(1, 30 - last.shift) : 0)) * one + 257;
  if (error * 1024 > one) return std::nullopt;
  estimate.doubt = 2 * static_cast<uint32_t>(error);
  estimate.constant = static_cast<uint32_t>(one / 2) + estimate.doubt / 2;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Decoding decoding = decoding_of(operands[i].encoding);
    estimate.flips[i] = decoding.flip;
    estimate.factors[i] = std::lround(raised * operands[i].rescale.factor() * last.factor() * one);
    estimate.constant -= decoding.offset * estimate.factors[i];
  }
  return estimate;
}

class AdditionKernel final : public BinaryKernel {
 public:
  AdditionKernel(const Addition& addition, Workspace& workspace, InstructionSet set)
      : lines_(line_kernels(set)),
        estimate_(lines_ ? estimate_of(addition) : std::nullopt),
        count_(addition.count),
        first_terms_(terms_of(addition.first, addition.headroom_bits)),
        second_terms_(terms_of(addition.second, addition.headroom_bits)),
        requantize_(addition.epilogue, ScaleAxis::kNone, micro_kernels(set)),
        scheduler_(workspace,
                   count_ * (estimate_ ? kWorkPerEstimate : kWorkPerElement + Requantizer::kWork)),
        sums_(scheduler_.reserve<int32_t>(kBlockElements)) {}

  void run(const uint8_t* first, const uint8_t* second, uint8_t* output) const override {
    scheduler_.share(count_, 64, [&](Range range, uint8_t* scratch) {
      for (size_t at = range.begin; at < range.end;) {
        if (estimate_) {
          at += lines_->estimate_sums(*estimate_, first + at, second + at, range.end - at,
                                      output + at);
        }
        const size_t count =
            std::min(estimate_ ? lines_->vector_bytes : kBlockElements, range.end - at);
        sum(first + at, second + at, count, sums_.in(scratch));
        requantize_({.extent = {1, count}, .sums = sums_.in(scratch), .output = output + at});
        at += count;
      }
    });
  }

 private:
  void sum(const uint8_t* first, const uint8_t* second, size_t count, int32_t* sums) const {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) {
      sums[i] = static_cast<int32_t>(first_terms_[first[i]] + second_terms_[second[i]]);
    }
  }

  const LineKernels* lines_;
  std::optional<SumEstimate> estimate_;
  size_t count_;
  TermTable first_terms_;
  TermTable second_terms_;
  Requantizer requantize_;
  Scheduler scheduler_;
  ScratchArray<int32_t> sums_;
};

}  // namespace

std::unique_ptr<BinaryKernel> make_kernel(const Addition& addition, Workspace& workspace,
                                          InstructionSet set) {
  return std::make_unique<AdditionKernel>(addition, workspace, set);
}

}  // namespace npuforge::kernels
