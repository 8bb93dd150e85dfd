#include "apps/cli/nb_files.h"

#include <fmt/core.h>

#include "apps/cli/report.h"
#include "base/error.h"
#include "base/file_names.h"
#include "npuforge/nb.h"

namespace npuforge::cli {
namespace {

Json to_json(const NbInfo& info) {
  Json layers = Json::array();
  for (const NbLayer& layer : info.layers) {
    layers.push_back({{"name", layer.name},
                      {"nn_jobs", layer.nn_jobs},
                      {"tp_jobs", layer.tp_jobs},
                      {"shader_jobs", layer.shader_jobs},
                      {"weight_bytes", layer.weight_bytes},
                      {"shape", layer.shape},
                      {"refusal", layer.refusal}});
  }
  return {{"format", "nb"},
          {"version", info.version},
          {"chip_id", info.chip_id},
          {"target", info.target},
          {"name", info.name},
          {"runnable", info.refusal.empty()},
          {"refusal", info.refusal},
          {"inputs", cli::to_json(info.inputs)},
          {"outputs", cli::to_json(info.outputs)},
          {"pool_bytes", info.pool_bytes},
          {"layers", layers}};
}

void print_layers(const std::vector<NbLayer>& layers) {
  constexpr std::string_view kRow = "{:>5}  {:>4}  {:>4}  {:>6}  {:>12}  {:<16}  {}\n";
  fmt::print(kRow, "layer", "NN", "TP", "shader", "weight bytes", "result", "name");
  for (size_t i = 0; i < layers.size(); ++i) {
    const NbLayer& layer = layers[i];
    std::string shape;
    for (const int32_t size : layer.shape)
      shape += (shape.empty() ? "" : "x") + std::to_string(size);
    fmt::print(kRow, i, layer.nn_jobs, layer.tp_jobs, layer.shader_jobs, layer.weight_bytes, shape,
               layer.name);
    if (!layer.refusal.empty() && layer.shader_jobs == 0) fmt::print("       {}\n", layer.refusal);
  }
}

}  // namespace

bool chooses_layers(const Arguments& arguments) {
  return !arguments.start_at.empty() || !arguments.stop_at.empty();
}

void refuse_layers(const Arguments& arguments) {
  // What is named as one is damaged, and reading it says how.
  if (base::has_ending(arguments.model, ".nb")) NbFile::load(arguments.model);
  base::reject("{}: --start-at and --stop-at choose layers of a .nb file, and this is none",
               arguments.model);
}

Program load_nb(const Arguments& arguments) {
  const NbFile file = NbFile::load(arguments.model);
  const NbOptions options{arguments.start_at, arguments.stop_at};
  const Program program = file.program(options);
  if (const size_t first = file.first_layer(options); first != 0 && options.start_at.empty()) {
    fmt::print(stderr,
               "npuforge: starting at layer {}, since layer {} '{}' is a shader; the input stands "
               "for that shader's output\n",
               first, first - 1, file.info().layers[first - 1].name);
  }
  return program;
}

void inspect_nb(const Arguments& arguments) {
  const NbInfo info = NbFile::load(arguments.model).info();
  if (arguments.json) {
    print_json(to_json(info));
    return;
  }
  fmt::print(
      "A .nb file of version {:#x} for {}: '{}'\n", info.version,
      info.target.empty() ? fmt::format("the chip {:#x}", info.chip_id) : "the " + info.target,
      info.name);
  if (!info.refusal.empty()) fmt::print("It cannot run as a whole: {}\n", info.refusal);
  print_tensors("input", info.inputs);
  print_tensors("output", info.outputs);
  fmt::print("{} bytes of pool hold the activations\n", info.pool_bytes);
  print_layers(info.layers);
}

void disasm_nb(const Arguments& arguments) {
  const NbFile file = NbFile::load(arguments.model);
  if (arguments.json) {
    print_json({{"target", file.info().target}, {"text", file.disassemble()}});
  } else {
    fmt::print("{}", file.disassemble());
  }
}

}  // namespace npuforge::cli
