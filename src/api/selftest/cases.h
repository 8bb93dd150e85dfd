// A *case* computes a list of values on some device. A *probe* is a case that also knows what each
// of several rules would give, and whose inputs tell those apart.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "api/selftest/rules.h"
#include "runtime/device.h"

namespace npuforge::vivante {
struct Chip;
}

namespace npuforge::xdna {
class Device;
struct Overlay;
}  // namespace npuforge::xdna

namespace npuforge::selftest {

/// A board or a simulator, with the member that its family needs. Each case opens it afresh, so
/// that none inherits the wreck of another.
struct Bench {
  std::function<std::unique_ptr<runtime::Device>(kernels::Workspace&)> open;
  std::function<std::unique_ptr<xdna::Device>(const xdna::Overlay&)> open_array;
};

using Runner = std::function<Values(const Bench&)>;

struct Case {
  Case(std::string its_name, std::string its_purpose, Runner runner,
       std::vector<Rule> candidates = {});

  std::string name;  ///< reports are compared by it: a case that changes gets a new one
  std::string purpose;
  Runner run;
  std::vector<Rule> rules;
};

using Cases = std::vector<Case>;

// Each list starts with what is surest to work, and ends with what might hang a chip.
Cases vivante_cases(const vivante::Chip& chip);
Cases rockchip_int8_cases();
Cases rockchip_float_cases();
Cases xdna_cases();

}  // namespace npuforge::selftest
