#include "targets/rockchip/compile/backend.h"

#include "targets/rockchip/compile/float_layers.h"
#include "targets/rockchip/compile/int8_layers.h"
#include "targets/rockchip/compile/lowering.h"

namespace npuforge::rockchip::compile {
namespace {

bool makes_floats(const ir::Node& node) {
  return !node.op().outputs.empty() && numeric::is_float(node.output().type);
}

void lower_operator(const ir::Node& node, Lowering& lowering) {
  (makes_floats(node) ? lower_float : lower_int8)(node, lowering);
}

class Backend final : public compiler::Backend {
 public:
  explicit Backend(const TilingOptions& options) : options_(options) {}

  std::optional<std::string> refusal(const ir::Node& node) const override {
    return (makes_floats(node) ? float_limits() : int8_limits()).find_broken(node);
  }

  void lower(const ir::Graph& graph, const compiler::Partition& partition,
             runtime::Program& program) override {
    Schedule schedule(program, options_);
    Lowering(graph, partition, schedule).run(lower_operator);
    schedule.finish();
  }

 private:
  TilingOptions options_;
};

}  // namespace

std::unique_ptr<compiler::Backend> make_backend(const TilingOptions& options) {
  return std::make_unique<Backend>(options);
}

}  // namespace npuforge::rockchip::compile
