#include "api/compare/programs.h"

#include <future>

#include "compiler/compiler.h"
#include "targets/vivante/compile/backend.h"

namespace npuforge::api {
namespace {

runtime::Program compile_in_layers(const ir::Graph& graph, const std::string& target) {
  const vivante::Chip* chip = vivante::find_chip(target);
  const std::unique_ptr<compiler::Backend> backend = chip ? vivante::make_backend(*chip) : nullptr;
  return compiler::compile(graph, target, backend.get(), {.keep_tensors = true});
}

}  // namespace

Programs Programs::compile(const Model& model, const std::string& target, int threads) {
  std::future<runtime::Program> layered =
      std::async(threads > 1 ? std::launch::async : std::launch::deferred,
                 [&] { return compile_in_layers(model.graph(), target); });
  // The whole program comes first, since its errors name the model's file.
  return {model.compile({.target = target}), layered.get(),
          compile_in_layers(model.graph(), "reference")};
}

}  // namespace npuforge::api
