// Some things can be wrong only with the values of a run: a sum overflows, an index is out of
// range.
#pragma once

#include <atomic>

#include "npuforge/error.h"

namespace npuforge::runtime {

/// What a Session throws then.
class Fault : public Error {
 public:
  enum class Cause {
    kUndefinedResult,  ///< an operator's result is any value, and the run can go on
    kIllegalOperand,   ///< no operator may have such an input
    kEndlessLoop,
  };

  Fault(Cause cause, const std::string& message) : Error(Kind::kBadInput, message), cause_(cause) {}

  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

/// Where kernels, which neither throw nor allocate, leave a string literal from any thread.
struct Faults {
  std::atomic<const char*> undefined_result = nullptr;
  std::atomic<const char*> illegal_operand = nullptr;

  void undefined_unless(bool holds, const char* reason) {
    if (!holds) undefined_result = reason;
  }
};

}  // namespace npuforge::runtime
