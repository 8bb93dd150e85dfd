#include "targets/rockchip/compile/float_layers.h"

#include "base/error.h"

namespace npuforge::rockchip::compile {

const Limits& float_limits() {
  static constexpr Limits kLimits{[](const ir::Operation& /*operation*/) { return 0U; },
                                  "the NPU has no task for this operator"};
  return kLimits;
}

void lower_float(const ir::Node& node, Lowering& /*lowering*/) {
  base::reject("the NPU has no task for {}", ir::name_of(node.op().operation));
}

}  // namespace npuforge::rockchip::compile
