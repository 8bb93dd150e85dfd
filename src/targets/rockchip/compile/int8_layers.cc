#include "targets/rockchip/compile/int8_layers.h"

#include "base/error.h"

namespace npuforge::rockchip::compile {

const Limits& int8_limits() {
  static constexpr Limits kLimits{[](const ir::Operation& /*operation*/) { return 0U; },
                                  "the NPU has no task for this operator"};
  return kLimits;
}

void lower_int8(const ir::Node& node, Lowering& /*lowering*/) {
  base::reject("the NPU has no task for {}", ir::name_of(node.op().operation));
}

}  // namespace npuforge::rockchip::compile
