// The arithmetic of element-wise operators, on one chunk. Private to this folder.
#pragma once

#include "ir/elementwise.h"
#include "targets/reference/wide.h"

namespace npuforge::reference {

template <typename Wide>
struct Evaluation {
  Evaluation(ElementType input, ElementType output, runtime::Faults& report)
      : input_type(input), output_type(output), faults(report) {}

  ElementType input_type;
  ElementType output_type;
  runtime::Faults& faults;
  std::array<Wide, 2> parameters{};
  size_t count = 0;
  std::array<Chunk<Wide>, 3> operands;  ///< the results replace the first

  /// `function` takes an element of each of the first one, two or three operands.
  void map(const auto& function) {
    auto& [first, second, third] = operands;
    for (size_t i = 0, end = count; i < end; ++i) {
      if constexpr (requires { function(Wide{}); }) {
        first[i] = function(first[i]);
      } else if constexpr (requires { function(Wide{}, Wide{}); }) {
        first[i] = function(first[i], second[i]);
      } else {
        first[i] = function(first[i], second[i], third[i]);
      }
    }
  }

  /// The functions that are the same for floats and integers. False for any other.
  bool map_common(const ir::Elementwise& operation) {
    const auto pick = [ignore_nan = operation.ignore_nan](Wide best, Wide next, bool smaller) {
      return replaces(next, best, smaller, ignore_nan) ? next : best;
    };
    const Wide lowest = parameters[0];
    const Wide highest = parameters[1];
    // clang-format off
    switch (operation.function) {
      using enum ir::Function;
      case kMaximum: map([=](Wide a, Wide b) { return pick(a, b, false); }); break;
      case kMinimum: map([=](Wide a, Wide b) { return pick(a, b, true); }); break;
      case kClamp: map([=](Wide a) { return pick(pick(a, lowest, false), highest, true); }); break;
      case kEqual: map([](Wide a, Wide b) { return a == b; }); break;
      case kGreater: map([](Wide a, Wide b) { return a > b; }); break;
      case kGreaterEqual: map([](Wide a, Wide b) { return a >= b; }); break;
      case kSelect: map([](Wide first, Wide a, Wide b) { return first != 0 ? a : b; }); break;
      default: return false;
    }
    // clang-format on
    return true;
  }
};

void evaluate(const ir::Elementwise& operation, Evaluation<double>& chunk);
void evaluate(const ir::Elementwise& operation, Evaluation<int64_t>& chunk);
void add(Evaluation<double>& chunk);
void add(Evaluation<int64_t>& chunk);

}  // namespace npuforge::reference
