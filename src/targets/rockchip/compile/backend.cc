#include "targets/rockchip/compile/backend.h"

#include "ir/weighted_layer.h"
#include "targets/rockchip/compile/float_layers.h"
#include "targets/rockchip/compile/int8_layers.h"
#include "targets/rockchip/compile/lowering.h"
#include "targets/rockchip/compile/movement.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

bool makes_floats(const ir::Node& node) {
  return !node.op().outputs.empty() && numeric::is_float(node.output().type);
}

void lower_operator(const ir::Node& node, Lowering& lowering) {
  if (is_movement(node.op().operation)) return lower_movement(node, lowering);
  (makes_floats(node) ? lower_float : lower_int8)(node, lowering);
}

class Backend final : public compiler::Backend {
 public:
  explicit Backend(const TilingOptions& options) : options_(options) {}

  std::optional<std::string> refusal(const ir::Node& node) const override {
    if (is_movement(node.op().operation)) return movement_limits().find_broken(node);
    return (makes_floats(node) ? float_limits() : int8_limits()).find_broken(node);
  }

  std::optional<std::string> refusal_to_start_a_run(const ir::Node& node) const override {
    // A Pad is likely to become part of a convolution.
    if (ir::multiply_adds(node) != 0 || node.as<ir::Pad>()) return std::nullopt;
    if (makes_floats(node))
      return "its operands are on the CPU, where it keeps float32's range and saves a transfer";
    // A model's own preprocessing would also keep its first layer from reading the image as it is.
    constexpr int32_t kFewChannels = 4;
    if (cube_of(node.output()).channels > kFewChannels) return std::nullopt;
    return "its input is on the CPU, and with so few channels the NPU would move mostly padding";
  }

  void lower(const ir::Graph& graph, const compiler::Partition& partition,
             runtime::Program& program) override {
    Schedule schedule(program, options_);
    if (uses_.empty()) uses_ = GraphUse::of(graph);
    Lowering(graph, uses_, partition, schedule).run(lower_operator);
    schedule.finish();
  }

 private:
  TilingOptions options_;
  std::vector<GraphUse> uses_;
};

}  // namespace

std::unique_ptr<compiler::Backend> make_backend(const TilingOptions& options) {
  return std::make_unique<Backend>(options);
}

}  // namespace npuforge::rockchip::compile
