#include "api/compare/programs.h"

#include <future>

namespace npuforge::api {
namespace {

runtime::Program compile_in_layers(const Model& model, const std::string& target) {
  return model.compile({.target = target, .keep_tensors = true}).data();
}

}  // namespace

Programs Programs::compile(const Model& model, const std::string& target, int threads) {
  std::future<runtime::Program> layered =
      std::async(threads > 1 ? std::launch::async : std::launch::deferred,
                 [&] { return compile_in_layers(model, target); });
  return {model.compile({.target = target}), layered.get(), compile_in_layers(model, "reference")};
}

}  // namespace npuforge::api
