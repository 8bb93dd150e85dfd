#include "targets/rockchip/compile/backend.h"

#include "ir/weighted_layer.h"
#include "targets/rockchip/compile/float_averages.h"
#include "targets/rockchip/compile/float_chain.h"
#include "targets/rockchip/compile/float_convolutions.h"
#include "targets/rockchip/compile/float_products.h"
#include "targets/rockchip/compile/int8_average.h"
#include "targets/rockchip/compile/int8_pointwise.h"
#include "targets/rockchip/compile/int8_weighted.h"
#include "targets/rockchip/compile/limits.h"
#include "targets/rockchip/compile/lowering.h"
#include "targets/rockchip/compile/movement.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {
namespace {

bool makes_floats(const ir::Node& node) {
  return !node.op().outputs.empty() && numeric::is_float(node.output().type);
}

void lower_float(const ir::Node& node, Lowering& lowering) {
  if (node.as<ir::Convolution>()) return lower_float_convolution(node, lowering);
  if (node.as<ir::Attention>()) return lower_attention(node, lowering);
  if (node.as<ir::MatrixProduct>())
    return (node.input(1).is_constant() ? lower_constant_product : lower_product)(node, lowering);
  if (node.is_one_of<ir::Add, ir::Elementwise>()) return lower_elementwise(node, lowering);
  lower_float_average(node, lowering);
}

void lower_int8(const ir::Node& node, Lowering& lowering) {
  if (node.is_one_of<ir::Conv2d, ir::DepthwiseConv2d, ir::FullyConnected>())
    return lower_weighted(node, lowering);
  if (node.is_one_of<ir::AveragePool2d, ir::Pool2d, ir::Mean>())
    return lower_average(node, lowering);
  if (!lower_residual(node, lowering)) lower_pointwise(node, lowering);
}

/// For an operator that keeps to its limits.
void lower_operator(const ir::Node& node, Lowering& lowering) {
  if (is_movement(node.op().operation)) return lower_movement(node, lowering);
  (makes_floats(node) ? lower_float : lower_int8)(node, lowering);
}

class Backend final : public compiler::Backend {
 public:
  explicit Backend(const TilingOptions& options) : options_(options) {}

  std::optional<compiler::Refusal> refusal(const ir::Node& node) const override {
    const ir::Operation& operation = node.op().operation;
    if (is_movement(operation)) return movement_limits().find_broken(operation, node);
    return (makes_floats(node) ? float_limits() : int8_limits()).find_broken(operation, node);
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
    if (!schedule_) {
      schedule_.emplace(program, options_);
      uses_ = GraphUse::of(graph);
    }
    Lowering(graph, uses_, partition, *schedule_).run(lower_operator);
    schedule_->finish();
  }

 private:
  TilingOptions options_;
  std::optional<Schedule> schedule_;
  std::vector<GraphUse> uses_;
};

}  // namespace

std::unique_ptr<compiler::Backend> make_backend(const TilingOptions& options) {
  return std::make_unique<Backend>(options);
}

}  // namespace npuforge::rockchip::compile
