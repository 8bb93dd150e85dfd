#include "api/compare/programs.h"

#include <future>

namespace npuforge::api {
namespace {

runtime::Program compile_in_layers(const Model& model, CompileOptions options) {
  options.keep_tensors = true;
  return model.compile(options).data();
}

}  // namespace

Programs Programs::compile(const Model& model, const CompareOptions& options) {
  const CompileOptions target{.target = options.target, .cores = options.cores};
  std::future<runtime::Program> layered =
      std::async(options.threads > 1 ? std::launch::async : std::launch::deferred,
                 [&] { return compile_in_layers(model, target); });
  return {model.compile(target), layered.get(), compile_in_layers(model, {.target = "reference"})};
}

}  // namespace npuforge::api
