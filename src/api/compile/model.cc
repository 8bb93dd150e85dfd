#include "npuforge/model.h"

#include <algorithm>

#include "api/run/compiled_formats.h"
#include "api/run/descriptions.h"
#include "api/run/targets.h"
#include "base/download.h"
#include "base/error.h"
#include "base/file.h"
#include "compiler/compiler.h"
#include "compiler/fusion.h"
#include "compiler/placement.h"
#include "compiler/simplify.h"
#include "formats/onnx/importer.h"
#include "formats/tflite/importer.h"
#include "formats/tosa/reader.h"
#include "formats/tosa_import/importer.h"
#include "ir/verifier.h"
#include "runtime/program.h"
#include "targets/reference/evaluation.h"
#include "targets/rockchip/compile/backend.h"
#include "targets/rockchip/hw/job.h"
#include "targets/vivante/compile/backend.h"

namespace npuforge {
namespace {

/// What an importer reads. `path` is empty for bytes that come from no file.
struct Source {
  const base::SharedBytes& file;
  const std::string& path;
  const LoadOptions& options;
};

ir::Graph import_tflite(const Source& source) {
  return tflite::import_model(source.file, reference::evaluate_constants);
}

ir::Graph import_tosa(const Source& source) {
  try {
    return compiler::fuse(tosa::import_module(tosa::read_module(source.file)).graph);
  } catch (const Error& error) {
    base::reject("{}", error.what());  // illegal or past a limit, it is the file that is refused
  }
}

ir::Graph import_onnx(const Source& source) {
  const auto& [file, path, options] = source;
  ir::Graph graph =
      compiler::simplify(onnx::import_model(file, {path, options.copy_files},
                                            {options.input_shapes, options.sample_shapes},
                                            reference::evaluate_constants),
                         reference::evaluate_constants);
  ir::verify(graph);
  return graph;
}

struct Format {
  std::string_view name;
  std::string_view title;
  bool (*recognizes)(base::ByteView);
  ir::Graph (*import)(const Source&);
  ModelOutline (*outline)(const base::SharedBytes&) = nullptr;
  bool has_open_dimensions = false;
};

/// ONNX has no signature, so it comes last.
constexpr Format kFormats[] = {
    {"tflite", "TFLite", tflite::is_tflite, import_tflite, tflite::outline},
    {"tosa", "TOSA", tosa::is_tosa, import_tosa},
    {"onnx", "ONNX", onnx::is_onnx, import_onnx, onnx::outline, true}};

/// An Error for a file that is no model.
const Format& format_of(base::ByteView file) {
  base::refuse_failed_download(file);
  for (const Format& format : kFormats) {
    if (format.recognizes(file)) return format;
  }
  if (api::is_compiled(file))
    base::reject("this program is compiled already; give the model that it came from");
  if (file.empty()) base::reject("this file is empty; download or export the model again");
  // Text in a model's place explains itself.
  std::string start(base::text_of(file).substr(0, 32));
  std::ranges::replace_if(
      start, [](char character) { return character < ' ' || character > '~'; }, '.');
  base::reject(
      "this is neither a TFLite model, nor an ONNX model, nor a TOSA file of version 0.80 or "
      "later, nor a .npuf, .rknn or .nb program: it starts with \"{}\"",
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

Model read_model(const base::SharedBytes& file, const std::string& name, const std::string& path,
                 const LoadOptions& options) {
  return base::within(name, [&] {
    const Format& format = format_of(file.view());
    if (!format.has_open_dimensions && !options.input_shapes.empty())
      base::reject("only an ONNX model leaves dimensions open; give no input shapes");
    return Model(name, std::make_shared<ir::Graph>(format.import({file, path, options})),
                 std::string(format.name));
  });
}

/// ONNX models that were converted from TensorFlow keep the few channels of a picture last.
bool has_channels_first(const Model& model) {
  constexpr int32_t kMostChannels = 4;
  if (model.format() != "onnx") return false;
  for (const ir::TensorId id : model.graph().inputs) {
    const ir::Shape& shape = model.graph().tensors[id].shape;
    if (shape.size() == 4) return shape[1] <= kMostChannels || shape[3] > kMostChannels;
  }
  return true;
}

std::vector<TensorInfo> describe_ports(const Model& model, std::span<const ir::TensorId> ids) {
  std::vector<TensorInfo> ports = api::describe_ports(model.graph(), ids);
  for (TensorInfo& port : ports) port.channels_first = has_channels_first(model);
  return ports;
}

}  // namespace

Model Model::load(const std::string& path) { return load(path, {}); }

Model Model::load(const std::string& path, const LoadOptions& options) {
  const base::SharedBytes file = base::map_file(path);
  return read_model(options.copy_files ? base::SharedBytes::copy_of(file.view()) : file, path, path,
                    options);
}

Model Model::parse(std::span<const uint8_t> bytes, const std::string& name) {
  return parse(bytes, name, {});
}

Model Model::parse(std::span<const uint8_t> bytes, const std::string& name,
                   const LoadOptions& options) {
  return read_model(base::SharedBytes::copy_of(bytes), name, "", options);
}

std::optional<ModelOutline> outline_model(const std::string& path) {
  const base::SharedBytes file = base::map_file(path);
  return base::within(path, [&]() -> std::optional<ModelOutline> {
    const Format& format = format_of(file.view());
    if (!format.outline) return std::nullopt;
    ModelOutline outline = format.outline(file);
    outline.format = format.name;
    return outline;
  });
}

std::string_view title_of_format(std::string_view format) {
  const Format* found = std::ranges::find(kFormats, format, &Format::name);
  return found == std::end(kFormats) ? format : found->title;
}

std::vector<TensorInfo> Model::inputs() const { return describe_ports(*this, graph_->inputs); }
std::vector<TensorInfo> Model::outputs() const { return describe_ports(*this, graph_->outputs); }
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
  program->channels_first = has_channels_first(*this);
  program->allows_winograd = format_ == "onnx";
  if (!options.image_mean.empty() || !options.image_deviation.empty())
    base::within(path_, [&] { runtime::verify(*program); });
  return Program(std::move(program));
}

}  // namespace npuforge
