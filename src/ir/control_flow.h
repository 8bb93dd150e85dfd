// A Graph has branches and loops, which own two Regions each. The compiler turns them into the
// labels and jumps that a Program has.
#pragma once

#include <cstdint>
#include <string_view>

namespace npuforge::ir {

/// The first input, one bool, picks the first Region if true and else the second. That Region takes
/// the other inputs and gives the outputs.
struct If {
  static constexpr std::string_view kName = "IF";
  void attributes(auto& /*visit*/) {}
};

/// While the first Region gives true for the inputs, the second replaces them. The outputs are
/// their last values.
struct While {
  static constexpr std::string_view kName = "WHILE";
  void attributes(auto& /*visit*/) {}
};

struct Label {
  static constexpr std::string_view kName = "LABEL";
  int32_t number = 0;

  void attributes(auto& visit) { visit("number", number); }
};

/// The run goes on at a Label, unless there is an input, one bool, and it is true.
struct Jump {
  static constexpr std::string_view kName = "JUMP";
  int32_t label = 0;
  /// A jump backwards stops the run if all such jumps together have been made this often.
  int32_t max_iterations = 0;

  void attributes(auto& visit) {
    visit("label", label);
    visit("max_iterations", max_iterations);
  }
};

}  // namespace npuforge::ir
