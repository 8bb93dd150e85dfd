#include "apps/cli/model_files.h"

#include <fmt/core.h>

#include <algorithm>

#include "apps/cli/loading.h"
#include "apps/cli/report.h"

namespace npuforge::cli {
namespace {

using Ports = std::vector<ModelOutline::Port>;

/// "A TFLite"
std::string a_model_in(std::string_view format) {
  return fmt::format("{} {}", format == "onnx" ? "An" : "A", title_of_format(format));
}

void print_model(const Model& model, bool as_json) {
  const std::vector<OperatorInfo> operators = model.operators();
  uint64_t multiply_adds = 0;
  for (const OperatorInfo& op : operators) multiply_adds += op.multiply_adds;
  if (as_json) {
    print_json({{"format", model.format()},
                {"runnable", true},
                {"refusal", ""},
                {"multiply_adds", multiply_adds},
                {"inputs", to_json(model.inputs())},
                {"outputs", to_json(model.outputs())},
                {"operators", to_json(operators)}});
    return;
  }
  fmt::print("{} model of {} operators and {} multiply-adds\n", a_model_in(model.format()),
             operators.size(), multiply_adds);
  print_tensors("input", model.inputs());
  print_tensors("output", model.outputs());
  print_operators(operators);
}

/// An open dimension is its name, or null.
Json json_of(const ModelOutline::Dimension& dimension) {
  if (dimension.size) return *dimension.size;
  return dimension.name.empty() ? Json() : Json(dimension.name);
}

Json json_of(const Ports& ports) {
  Json list = Json::array();
  for (const auto& [name, type, shape] : ports) {
    Json sizes;
    if (shape) {
      sizes = Json::array();
      for (const ModelOutline::Dimension& dimension : *shape) sizes.push_back(json_of(dimension));
    }
    list.push_back(
        {{"name", name}, {"type", type.empty() ? Json() : Json(type)}, {"shape", sizes}});
  }
  return list;
}

/// "float32[batch,3,?,?]"
std::string type_and_shape(const ModelOutline::Port& port) {
  std::string sizes = port.shape ? "" : "...";
  for (const auto& [size, name] : port.shape.value_or(std::vector<ModelOutline::Dimension>())) {
    sizes += sizes.empty() ? "" : ",";
    sizes += size ? std::to_string(*size) : name.empty() ? "?" : name;
  }
  return fmt::format("{}[{}]", port.type.empty() ? "?" : port.type, sizes);
}

void print_ports(std::string_view role, const Ports& ports) {
  for (size_t i = 0; i < ports.size(); ++i)
    fmt::print("{} {} '{}': {}\n", role, i, ports[i].name, type_and_shape(ports[i]));
}

void print_outline(const ModelOutline& outline, std::string_view refusal, bool as_json) {
  if (as_json) {
    Json operators = Json::array();
    for (const auto& [name, type, is_supported] : outline.operators)
      operators.push_back({{"name", name}, {"type", type}, {"supported", is_supported}});
    print_json({{"format", outline.format},
                {"runnable", false},
                {"refusal", refusal},
                {"inputs", json_of(outline.inputs)},
                {"outputs", json_of(outline.outputs)},
                {"operators", operators}});
    return;
  }
  fmt::print("{} model of {} operators\nIt cannot run: {}\n", a_model_in(outline.format),
             outline.operators.size(), refusal);
  print_ports("input", outline.inputs);
  print_ports("output", outline.outputs);
  constexpr std::string_view kRow = "{:>4}  {:<{}}  {:<9}  {}\n";
  const size_t width = type_width(outline.operators, &ModelOutline::Operator::type);
  fmt::print(kRow, "#", "operator", width, "supported", "name");
  for (size_t i = 0; i < outline.operators.size(); ++i) {
    const auto& [name, type, is_supported] = outline.operators[i];
    fmt::print(kRow, i, type, width, is_supported ? "yes" : "no", name);
  }
}

bool is_open(const ModelOutline::Port& port) {
  return !port.shape ||
         std::ranges::any_of(*port.shape, [](const auto& side) { return !side.size; });
}

/// Of a model that was refused. Nothing if the file is damaged, or --input-shape may be at fault.
std::optional<ModelOutline> outline_to_show(const Arguments& arguments) {
  std::optional<ModelOutline> outline;
  try {
    outline = outline_model(arguments.model);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (!outline || !std::ranges::all_of(outline->operators, &ModelOutline::Operator::is_supported))
    return outline;
  const bool wants_shapes = outline->format == "onnx" && arguments.input_shapes.empty() &&
                            std::ranges::any_of(outline->inputs, is_open);
  return wants_shapes ? outline : std::nullopt;
}

}  // namespace

void inspect_model(const Arguments& arguments) {
  const LoadOptions options = load_options(arguments);
  try {
    print_model(Model::load(arguments.model, options), arguments.json);
  } catch (const Error& error) {
    const std::optional<ModelOutline> outline = outline_to_show(arguments);
    if (!outline) throw;
    std::string_view refusal = error.what();
    if (refusal.starts_with(arguments.model + ": "))
      refusal.remove_prefix(arguments.model.size() + 2);
    print_outline(*outline, refusal, arguments.json);
  }
}

}  // namespace npuforge::cli
