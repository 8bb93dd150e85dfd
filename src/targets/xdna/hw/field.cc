#include "targets/xdna/hw/field.h"

#include "base/error.h"

namespace npuforge::xdna {

uint32_t Field::put(int64_t value) const {
  if (value < lowest() || value > highest())
    base::reject("{} is {}, but its field holds {} to {}", name, value, lowest(), highest());
  return static_cast<uint32_t>(coding == Coding::kMinusOne ? value - 1 : value) << low & mask();
}

}  // namespace npuforge::xdna
