#include "targets/reference/reference_host.h"

#include "base/error.h"
#include "targets/reference/operators.h"

namespace npuforge::reference {

HostKernel ReferenceHost::prepare(const ir::Node& node) {
  if (const auto layer = ir::WeightedLayer::of(node)) return quantized::make(node, *layer);
  if (const auto layer = ir::general_layer_of(node)) return sums::make(node, *layer);
  if (const auto* softmax = node.as<ir::Softmax>();
      softmax && node.input().type == ElementType::kInt16)
    return share(softmax_of_int16(node, *softmax), pool_);
  const auto make = [&](const auto& kind) -> HostKernel {
    if constexpr (requires { quantized::make(node, kind); }) {
      if (numeric::is_8_bit(node.input().type)) return quantized::make(node, kind);
    }
    if constexpr (requires { real::make(node, kind); }) return real::make(node, kind);
    if constexpr (requires { movement::make(node, kind); }) return movement::make(node, kind);
    if constexpr (requires { sums::make(node, kind); }) return sums::make(node, kind);
    if constexpr (requires { general::make(node, kind); })
      return share(general::make(node, kind), pool_);
    base::reject("{} has no kernel of ours", ir::name_of(node.op().operation));
  };
  return std::visit(make, node.op().operation);
}

}  // namespace npuforge::reference
