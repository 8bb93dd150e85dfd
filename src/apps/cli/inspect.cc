#include <fmt/format.h>
#include <fmt/ranges.h>

#include "apps/cli/commands.h"
#include "apps/cli/loading.h"
#include "apps/cli/model_files.h"
#include "apps/cli/nb_files.h"
#include "apps/cli/report.h"
#include "npuforge/nb.h"
#include "npuforge/rknn.h"
#include "npuforge/xdna_files.h"

namespace npuforge::cli {
namespace {

void inspect_program(const Program& program, bool as_json) {
  if (as_json) {
    Json result{{"format", "npuf"}};
    result.update(to_json(program));
    print_json(result);
    return;
  }
  fmt::print("A program for {}\n", program.target());
  print_tensors("input", program.inputs());
  print_tensors("output", program.outputs());
  print_program(program);
}

Json ports_to_json(const std::vector<RknnPort>& ports) {
  Json list = Json::array();
  for (const RknnPort& port : ports) {
    list.push_back(to_json(port.tensor));
    if (!port.means.empty()) list.back().update({{"mean", port.means}, {"std", port.deviations}});
  }
  return list;
}

void print_ports(std::string_view role, const std::vector<RknnPort>& ports) {
  for (size_t i = 0; i < ports.size(); ++i) {
    const RknnPort& port = ports[i];
    fmt::print("{}{}\n", describe(role, i, port.tensor),
               port.means.empty() ? ""
                                  : fmt::format(", mean {}, std {}", fmt::join(port.means, ","),
                                                fmt::join(port.deviations, ",")));
  }
}

void inspect_rknn(const RknnInfo& info, bool as_json) {
  if (as_json) {
    Json nodes = Json::array();
    for (const RknnNode& node : info.nodes) {
      nodes.push_back(
          {{"name", node.name}, {"type", node.type}, {"placement", node.on_npu ? "npu" : "cpu"}});
    }
    print_json({{"format", "rknn"},
                {"container_version", info.container_version},
                {"target", info.chip},
                {"compiler", info.compiler},
                {"framework", info.framework},
                {"runnable", info.refusal.empty()},
                {"refusal", info.refusal},
                {"fp16_transformer", info.fp16_transformer},
                {"inputs", ports_to_json(info.inputs)},
                {"outputs", ports_to_json(info.outputs)},
                {"arena_bytes", info.arena_bytes},
                {"bytes_by_kind", info.bytes_by_kind},
                {"nodes", nodes}});
    return;
  }
  fmt::print("A .rknn file for the {}, container version {}, from {} by toolkit {}\n", info.chip,
             info.container_version, info.framework, info.compiler);
  if (!info.refusal.empty()) fmt::print("It cannot run: {}\n", info.refusal);
  fmt::print("FP16 transformer: {}\n", info.fp16_transformer ? "yes" : "no");
  print_ports("input", info.inputs);
  print_ports("output", info.outputs);
  for (const auto& [kind, bytes] : info.bytes_by_kind)
    fmt::print("{:>12} bytes of {} tensors\n", bytes, kind);
  if (info.arena_bytes != 0)
    fmt::print("{:>12} bytes of arena hold the inputs, outputs and activations\n",
               info.arena_bytes);
  for (size_t i = 0; i < info.nodes.size(); ++i) {
    fmt::print("{:>4}  {:<17}  {}  {}\n", i, info.nodes[i].type,
               info.nodes[i].on_npu ? "npu" : "cpu", info.nodes[i].name);
  }
}

}  // namespace

void inspect(const Arguments& arguments) {
  const bool is_whole = !chooses_layers(arguments);
  if (is_language_model(arguments.model)) {
    pack_plan(arguments);
  } else if (is_xdna_file(arguments.model)) {
    xdna_inspect(arguments);
  } else if (is_whole && NbFile::is_nb(arguments.model)) {
    inspect_nb(arguments);
  } else if (is_whole && RknnFile::is_rknn(arguments.model)) {
    inspect_rknn(RknnFile::load(arguments.model).info(), arguments.json);
  } else if (!is_whole || Program::is_compiled(arguments.model) || !arguments.target.empty()) {
    inspect_program(load_program(arguments), arguments.json);
  } else {
    inspect_model(arguments);
  }
}

}  // namespace npuforge::cli
