#include "targets/vivante/compile/backend.h"

#include "targets/vivante/compile/emitter.h"
#include "targets/vivante/compile/kinds.h"
#include "targets/vivante/compile/limits.h"
#include "targets/vivante/compile/lowering.h"

namespace npuforge::vivante {
namespace {

class Backend final : public compiler::Backend {
 public:
  explicit Backend(const Chip& chip) : chip_(chip) {}

  std::optional<compiler::Refusal> refusal(const ir::Node& node) const override {
    return find_broken_limit(node, chip_);
  }

  std::optional<std::string> refusal_to_start_a_run(const ir::Node& node) const override {
    if ((kind_of(node.op().operation) & (kWeighted | kAdd | kPad)) != 0) return std::nullopt;
    return "its inputs are on the CPU, and it gains nothing by moving";
  }

  void lower(const ir::Graph& graph, const compiler::Partition& partition,
             runtime::Program& program) override {
    emitter_.emit(lower_partition(graph, partition, chip_), program);
  }

 private:
  const Chip& chip_;
  Emitter emitter_;
};

}  // namespace

std::unique_ptr<compiler::Backend> make_backend(const Chip& chip) {
  return std::make_unique<Backend>(chip);
}

}  // namespace npuforge::vivante
