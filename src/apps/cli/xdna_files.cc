// `inspect`, `disasm`, `app binding` and `app sequence` for the files of XDNA applications.
#include "npuforge/xdna_files.h"

#include <fmt/format.h>

#include "apps/cli/app_values.h"
#include "apps/cli/commands.h"
#include "apps/cli/loading.h"
#include "apps/cli/report.h"
#include "base/error.h"
#include "base/file.h"
#include "base/file_names.h"

namespace npuforge::cli {
namespace {

using base::printable;
using Info = XdnaFileInfo;

Json json_of(const std::vector<XdnaParameter>& parameters) {
  Json list = Json::array();
  for (const XdnaParameter& parameter : parameters) {
    Json& json = list.emplace_back(Json{{"name", parameter.name},
                                        {"type", parameter.type},
                                        {"value", json_of_value(parameter.type, parameter.value)},
                                        {"tile", {parameter.column, parameter.row}}});
    if (!parameter.words.empty())
      json.update({{"address", parameter.address}, {"words", parameter.words}});
    if (!parameter.problem.empty()) json["problem"] = parameter.problem;
  }
  return list;
}

Json json_of(const Info::Configuration& configuration) {
  Json cores = Json::array();
  for (const auto& [column, row, program_bytes] : configuration.cores)
    cores.push_back({{"tile", {column, row}}, {"program_bytes", program_bytes}});
  return {{"bytes", configuration.bytes}, {"commands", configuration.commands}, {"cores", cores}};
}

Json json_of(const Info& info) {
  Json json{{"format", info.format}};
  if (!info.uuid.empty()) json["uuid"] = info.uuid;
  if (!info.application.empty()) json["application"] = info.application;
  for (const auto& [kind, name, offset, bytes] : info.sections)
    json["sections"].push_back(
        {{"kind", kind}, {"name", name}, {"offset", offset}, {"bytes", bytes}});
  for (const Info::EntryPoint& entry : info.entry_points) {
    json["entry_points"].push_back({{"name", entry.name},
                                    {"columns", entry.columns},
                                    {"arguments", entry.arguments},
                                    {"host_kernels", entry.has_host_kernels},
                                    {"configuration", json_of(entry.configuration)}});
  }
  if (info.configuration) json["configuration"] = json_of(*info.configuration);
  if (const auto& sequence = info.sequence) {
    json["sequence"] = {{"target", sequence->chip},
                        {"words", sequence->words},
                        {"commands", sequence->commands},
                        {"buffers", sequence->buffers}};
    if (!sequence->version.empty()) json["sequence"]["version"] = sequence->version;
  }
  for (const AppArgument& argument : info.arguments) {
    json["buffers"].push_back(to_json(argument.tensor));
    json["buffers"].back().update({{"input", argument.is_input}, {"output", argument.is_output}});
  }
  for (const auto& [name, function] : info.kernels)
    json["kernels"].push_back({{"name", name}, {"function", function}});
  json["parameters"] = json_of(info.parameters);
  if (!info.side_file_problem.empty()) json["side_file_problem"] = info.side_file_problem;
  return json;
}

std::string text_of(const std::map<std::string, int>& commands) {
  std::string text;
  for (const auto& [name, count] : commands)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, name);
  return text.empty() ? "no commands" : text;
}

void print(const Info::Configuration& configuration) {
  fmt::print("configuration of {} bytes: {}\n", configuration.bytes,
             text_of(configuration.commands));
  for (const auto& [column, row, bytes] : configuration.cores) {
    fmt::print("  core ({},{}): {}\n", column, row,
               bytes == 0 ? "no program" : fmt::format("{} bytes of program", bytes));
  }
}

void print(const Info::Sequence& sequence) {
  fmt::print("{} for {}, {} words: {}\n",
             sequence.version.empty() ? "sequence" : "transaction " + sequence.version,
             sequence.chip, sequence.words, text_of(sequence.commands));
  if (!sequence.buffers.empty())
    fmt::print("  it uses buffers {}\n", fmt::join(sequence.buffers, ", "));
}

void print(const std::vector<XdnaParameter>& parameters) {
  size_t width = 0;
  for (const XdnaParameter& parameter : parameters) width = std::max(width, parameter.name.size());
  for (const XdnaParameter& parameter : parameters) {
    fmt::print("parameter {:<{}}  {:<8} {:>10}  in ({},{}){}{}\n", printable(parameter.name),
               std::min<size_t>(width, 60), printable(parameter.type),
               text_of_value(parameter.type, parameter.value), parameter.column, parameter.row,
               parameter.words.empty() ? "" : fmt::format(" at {:#x}", parameter.address),
               parameter.problem.empty() ? "" : ": " + parameter.problem);
  }
}

void print(const Info& info) {
  if (info.format == "xclbin") fmt::print("An xclbin with the UUID {}\n", info.uuid);
  if (info.format == "side_json")
    fmt::print("The side JSON of the application {}\n", printable(info.application));
  if (info.configuration) fmt::print("A {}\n", info.format == "pdi" ? "PDI" : "CDO");
  for (const auto& [kind, name, offset, bytes] : info.sections) {
    fmt::print("  {:<18} {:>8} bytes at {:>8}{}\n", kind, bytes, offset,
               name.empty() ? "" : "  " + printable(name));
  }
  for (const Info::EntryPoint& entry : info.entry_points) {
    fmt::print("entry point {} on {} column{}{}\n",
               printable(fmt::format("{}({})", entry.name, fmt::join(entry.arguments, ", "))),
               entry.columns, entry.columns == 1 ? "" : "s",
               entry.has_host_kernels ? "; its kernels are host functions, for the simulator" : "");
    print(entry.configuration);
  }
  if (info.configuration) print(*info.configuration);
  if (info.sequence) print(*info.sequence);
  for (size_t i = 0; i < info.arguments.size(); ++i) {
    const AppArgument& argument = info.arguments[i];
    fmt::print("{}{}{}\n", describe("buffer", i, argument.tensor),
               argument.is_input ? ", read" : "", argument.is_output ? ", written" : "");
  }
  for (const auto& [name, function] : info.kernels)
    fmt::print("kernel {}: {}\n", printable(name), printable(function));
  print(info.parameters);
  if (!info.side_file_problem.empty())
    fmt::print("Its side files cannot be used: {}\n", printable(info.side_file_problem));
}

/// Whether `app sequence` would write over a file that it reads.
bool overwrites_application(const Arguments& arguments) {
  const std::string& model = arguments.model;
  const auto is_output = [&](const std::string& file) {
    return is_same_file(arguments.output, file);
  };
  const auto is_beside = [&](const char* ending) { return is_output(base::beside(model, ending)); };
  return is_output(model) || is_output(arguments.app.metadata) || is_beside(".json") ||
         is_beside(".xclbin") || (base::has_ending(model, ".xclbin") && is_beside(".seq"));
}

}  // namespace

void xdna_inspect(const Arguments& arguments) {
  const Info info = inspect_xdna_file(arguments.model);
  if (arguments.json) return print_json(json_of(info));
  print(info);
}

void xdna_disasm(const Arguments& arguments) {
  if (!arguments.other_model.empty())
    base::reject("{}: --diff is for .rknn files; compare two listings with diff", arguments.model);
  const std::string text = disassemble_xdna_file(arguments.model);
  if (arguments.json) return print_json({{"target", "xdna"}, {"text", text}});
  fmt::print("{}", text);
}

void app_binding(const Arguments& arguments) {
  const std::string binding = core_binding_of(arguments.model);
  if (arguments.json) return print_json({{"binding", binding}});
  fmt::print("{}", binding);
}

void app_sequence(const Arguments& arguments) {
  const AppArguments& app = arguments.app;
  const std::string& output = arguments.output;
  if (overwrites_application(arguments)) {
    base::reject("{}: the file that was built is needed to find the parameters; write another",
                 output);
  }
  const PatchedSequence sequence =
      patch_sequence(arguments.model, {app.metadata, app.types, app.settings});
  const std::string text = sequence.text();
  if (!output.empty()) {
    base::write_file(output, {base::has_ending(output, ".bin") ? base::bytes_of(sequence.words)
                                                               : base::bytes_of(text)});
  }
  if (arguments.json) {
    print_json({{"words", sequence.words}, {"parameters", json_of(sequence.parameters)}});
  } else if (output.empty()) {
    fmt::print("{}", text);
  }
}

}  // namespace npuforge::cli
