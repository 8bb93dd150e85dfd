#include "npuforge/model.h"

#include <algorithm>

#include "api/run/descriptions.h"
#include "api/run/targets.h"
#include "base/error.h"
#include "base/file.h"
#include "compiler/compiler.h"
#include "compiler/fusion.h"
#include "compiler/placement.h"
#include "formats/tflite/importer.h"
#include "formats/tosa/reader.h"
#include "formats/tosa_import/importer.h"
#include "runtime/npuf.h"
#include "targets/reference/evaluation.h"
#include "targets/rockchip/compile/backend.h"
#include "targets/rockchip/hw/job.h"
#include "targets/rockchip/vendor/container.h"
#include "targets/vivante/compile/backend.h"

namespace npuforge {
namespace {

ir::Graph import_tosa(const base::SharedBytes& file) {
  try {
    return compiler::fuse(tosa::import_module(tosa::read_module(file)).graph);
  } catch (const Error& error) {
    base::reject("{}", error.what());  // illegal or past a limit, it is the file that is refused
  }
}

ir::Graph import_model(const base::SharedBytes& file) {
  if (tflite::is_tflite(file.view()))
    return tflite::import_model(file, reference::evaluate_constants);
  if (tosa::is_tosa(file.view())) return import_tosa(file);
  if (runtime::is_npuf(file.view()) || rockchip::rknn::is_rknn(file.view()))
    base::reject("this program is compiled already; give the model that it came from");
  if (file.empty()) base::reject("this file is empty; download or export the model again");
  // Text in a model's place, such as a Git LFS pointer or an error page, explains itself.
  std::string start(base::text_of(file.view()).substr(0, 32));
  std::ranges::replace_if(
      start, [](char character) { return character < ' ' || character > '~'; }, '.');
  base::reject(
      "this is neither a TFLite model, nor a TOSA file of version 0.80 or later, nor a .npuf or "
      ".rknn program: it starts with \"{}\"",
      start);
}

std::unique_ptr<compiler::Backend> make_backend(const CompileOptions& options) {
  if (options.cores < 1 || options.cores > rockchip::kCores)
    base::reject("cores must be 1, 2 or 3, not {}", options.cores);
  if (options.target == rockchip::kTarget) return rockchip::compile::make_backend({options.cores});
  if (options.cores != 1) {
    base::reject("only the target {} has several cores to compile for, and this is {}",
                 rockchip::kTarget, options.target);
  }
  const vivante::Chip* chip = vivante::find_chip(options.target);
  return chip ? vivante::make_backend(*chip) : nullptr;
}

Model read_model(const base::SharedBytes& file, const std::string& name) {
  return {name, std::make_shared<ir::Graph>(base::within(name, [&] { return import_model(file); })),
          tosa::is_tosa(file.view()) ? "tosa" : "tflite"};
}

}  // namespace

Model Model::load(const std::string& path) { return read_model(base::map_file(path), path); }

Model Model::parse(std::span<const uint8_t> bytes, const std::string& name) {
  return read_model(base::SharedBytes::copy_of(bytes), name);
}

std::vector<TensorInfo> Model::inputs() const {
  return api::describe_ports(*graph_, graph_->inputs);
}
std::vector<TensorInfo> Model::outputs() const {
  return api::describe_ports(*graph_, graph_->outputs);
}
std::vector<OperatorInfo> Model::operators() const {
  return api::describe(compiler::place(*graph_, nullptr));
}

Program Model::compile(const CompileOptions& options) const {
  api::expect_target(options.target);
  const std::unique_ptr<compiler::Backend> backend = make_backend(options);
  compiler::Options settings{options.keep_tensors, options.max_loop_iterations};
  // The reference runs each operator as it is, so that it can check what joins them.
  if (options.target != "reference") settings.evaluator = reference::evaluate_constants;
  auto program = std::make_shared<runtime::Program>(base::within(
      path_, [&] { return compiler::compile(*graph_, options.target, backend.get(), settings); }));
  program->image_mean = options.image_mean;
  program->image_deviation = options.image_deviation;
  program->channels_first = format_ == "onnx";
  if (!options.image_mean.empty() || !options.image_deviation.empty())
    base::within(path_, [&] { runtime::verify(*program); });
  return Program(std::move(program));
}

}  // namespace npuforge
