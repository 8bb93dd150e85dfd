#include "formats/onnx/importer.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/limits.h"
#include "formats/onnx/call.h"
#include "formats/onnx/input_shapes.h"

namespace npuforge::onnx {
namespace {

constexpr int64_t kNewestOpset = 29;

using Names = std::unordered_set<std::string_view>;

std::string type_of(const StoredNode& node) {
  const std::string type = printable_name(node.type);
  return node.domain.empty() ? type : printable_name(node.domain) + "." + type;
}

bool is_built_in(std::string_view type) { return type == "If" || find_reader(type); }

/// Old files list their weights among the inputs.
std::vector<Port> inputs_of(const StoredGraph& graph) {
  Names weights;
  for (const StoredTensor& tensor : graph.initializers) weights.insert(tensor.name);
  std::vector<Port> ports = graph.inputs;
  std::erase_if(ports, [&](const Port& port) { return weights.contains(port.name); });
  return ports;
}

bool is_read(const StoredNode& node, const Names& read) {
  return std::ranges::any_of(node.outputs, [&](auto name) { return read.contains(name); });
}

/// Adds the names that the outputs of `graph` depend on.
void add_read_names(const StoredGraph& graph, Names& read) {
  for (const Port& output : graph.outputs) read.insert(output.name);
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    const StoredNode& node = graph.nodes[index];
    read.erase("");
    if (!is_read(node, read)) continue;
    read.insert(node.inputs.begin(), node.inputs.end());
    for (const Attribute& attribute : node.attributes) {
      if (attribute.graph) add_read_names(*attribute.graph, read);
    }
  }
  read.erase("");
}

/// Whatever else differs in the oldest opsets shows as a missing input or attribute.
void reject_old_broadcast(const Call& call, std::string_view type) {
  if (call.opset < 7 && (type == "PRelu" || (call.flag("broadcast") && call.find("axis"))))
    base::reject(
        "before opset 7 it broadcasts in another way; convert the model with "
        "onnx.version_converter");
}

/// The names of one graph or one call of a function.
struct Scope {
  Scope* outer = nullptr;  ///< of a branch
  int depth = 0;
  int64_t opset = 0;
  std::string prefix;                    ///< of the names of a function's nodes
  std::span<const Attribute> arguments;  ///< the attributes of a function's call
  std::unordered_map<std::string_view, std::optional<Value>> values;
  std::unordered_map<std::string_view, const StoredTensor*> initializers;
};

class Importer {
 public:
  Importer(const base::SharedBytes& file, const Origin& origin, const ir::Evaluator& evaluator)
      : model_(parse_model(file.view())), builder_(evaluator), tensors_(builder_, file, origin) {
    for (const StoredFunction& function : model_.functions)
      functions_[{function.domain, function.name, function.overload}] = &function;
  }

  ir::Graph read(const InputShapes& shapes) && {
    if (model_.opset > kNewestOpset) {
      base::reject(
          "its opset {} is newer than {}; export it for that, or convert it with "
          "onnx.version_converter",
          model_.opset, kNewestOpset);
    }
    reject_unsupported_operators();
    Scope scope{.opset = model_.opset};
    read_inputs(scope, shapes);
    const std::vector<Value> results = read_graph(model_.graph, scope);
    for (size_t i = 0; i < results.size(); ++i) {
      const Port& port = model_.graph.outputs[i];
      const std::string name = printable_name(port.name);
      base::within(fmt::format("output '{}'", name), [&] {
        builder_.enter(name, "Cast");
        if (results[i].members) base::reject("it is a sequence, and no tensor");
        const ElementType type = port.type == 0 ? results[i].type : element_type(port.type);
        if (computed_type(type) != results[i].type)
          base::reject("it is declared as {}, but is {}", name_of(type), name_of(results[i].type));
        builder_.output(convert(results[i], type), name);
      });
    }
    return std::move(builder_).finish();
  }

 private:
  const StoredFunction* function_of(const StoredNode& node) const {
    const auto found = functions_.find({node.domain, node.type, node.overload});
    return found == functions_.end() ? nullptr : found->second;
  }

  void reject_unsupported_operators() const {
    std::map<std::string, int> counts;
    std::set<const StoredGraph*> seen;
    for (std::vector graphs{&model_.graph}; !graphs.empty();) {
      const StoredGraph& graph = *graphs.back();
      graphs.pop_back();
      if (!seen.insert(&graph).second) continue;
      Names read;
      add_read_names(graph, read);
      for (const StoredNode& node : graph.nodes) {
        if (!is_read(node, read)) continue;
        if (const StoredFunction* function = function_of(node)) {
          graphs.push_back(&function->body);
        } else if (const std::string type = type_of(node); !is_built_in(type)) {
          ++counts[type];
        }
        for (const Attribute& attribute : node.attributes) {
          if (attribute.graph) graphs.push_back(attribute.graph.get());
        }
      }
    }
    ir::reject_unsupported(counts, "docs/onnx.md");
  }

  void read_inputs(Scope& scope, const InputShapes& given) {
    const std::vector<Port> ports = inputs_of(model_.graph);
    for (const Port& port : ports) {
      if (port.type == 0) base::reject("the input '{}' is no tensor", printable_name(port.name));
    }
    const std::vector<ir::Shape> shapes = resolve_shapes(ports, given);
    for (size_t i = 0; i < ports.size(); ++i) {
      const std::string name = printable_name(ports[i].name);
      base::within(fmt::format("input '{}'", name), [&] {
        builder_.enter(name, "Cast");
        const ElementType type = element_type(ports[i].type);
        scope.values[ports[i].name] =
            convert(builder_.input({name, type, shapes[i]}), computed_type(type));
      });
    }
  }

  /// Empty for an optional input that is left out.
  std::optional<Value> look_up(std::string_view name, Scope& scope) {
    if (name.empty()) return std::nullopt;
    if (const auto found = scope.values.find(name); found != scope.values.end())
      return found->second;
    if (const auto found = scope.initializers.find(name); found != scope.initializers.end())
      return scope.values[name] = tensors_.read(*found->second);
    if (!scope.outer) base::reject("'{}' is read before it has a value", printable_name(name));
    return look_up(name, *scope.outer);
  }

  std::vector<Value> read_graph(const StoredGraph& graph, Scope& scope) {
    if (scope.depth > kMaxNesting)
      base::reject("functions and branches are nested deeper than the limit of {}", kMaxNesting);
    count_nodes(graph.nodes.size() + graph.initializers.size() + graph.outputs.size());
    scope.values.reserve(scope.values.size() + graph.nodes.size() + graph.initializers.size());
    scope.initializers.reserve(graph.initializers.size());
    for (const StoredTensor& tensor : graph.initializers) scope.initializers[tensor.name] = &tensor;
    const auto [entry, is_new] = read_names_.try_emplace(&graph);
    if (is_new) add_read_names(graph, entry->second);
    const Names& read = entry->second;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      const StoredNode& node = graph.nodes[index];
      if (!is_read(node, read)) continue;
      const std::string name =
          scope.prefix + printable_name(node.name.empty() ? node.outputs[0] : node.name);
      base::within(ir::describe_operator(index, type_of(node), name),
                   [&] { read_node(node, name, read, scope); });
    }
    std::vector<Value> results;
    for (const Port& output : graph.outputs) {
      const std::optional<Value> value = look_up(output.name, scope);
      if (!value) base::reject("the output '{}' has no value", printable_name(output.name));
      results.push_back(*value);
    }
    return results;
  }

  void count_nodes(size_t count) {
    base::expect_at_most(nodes_ += count, base::kMaxOperators, "nodes with its functions expanded");
  }

  std::vector<Attribute> attributes_of(const StoredNode& node, const Scope& scope) {
    std::vector<Attribute> attributes;
    for (const Attribute& attribute : node.attributes) {
      const Attribute* source = &attribute;
      if (!attribute.reference.empty()) {
        const auto found =
            std::ranges::find(scope.arguments, attribute.reference, &Attribute::name);
        builder_.charge(scope.arguments.size());
        if (found == scope.arguments.end()) continue;
        source = &*found;
      }
      builder_.charge(sizeof(Attribute) + 8 * (source->integers.size() + source->reals.size()));
      attributes.emplace_back(*source).name = attribute.name;
    }
    return attributes;
  }

  void read_node(const StoredNode& node, const std::string& name, const Names& read, Scope& scope) {
    const std::string type = type_of(node);
    builder_.enter(name, type);
    builder_.charge((node.inputs.size() + node.outputs.size()) * sizeof(Value));
    Call call{builder_, tensors_, scope.opset, attributes_of(node, scope)};
    for (const std::string_view input : node.inputs) call.inputs.push_back(look_up(input, scope));
    for (const std::string_view output : node.outputs) call.wanted.push_back(read.contains(output));

    const StoredFunction* function = function_of(node);
    if (function || type == "If") {
      std::vector<Value> results =
          function ? read_function(*function, call, name, scope) : read_branch(call, scope);
      for (size_t i = 0; i < results.size(); ++i) call.give(i, std::move(results[i]));
    } else {
      reject_old_broadcast(call, type);
      call.give(0, find_reader(type)(call));
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!call.wants(i)) continue;
      const std::string output = printable_name(node.outputs[i]);
      if (i >= call.further_outputs.size() || !call.further_outputs[i])
        base::reject("its output {}, '{}', is not supported", i, output);
      builder_.name(*call.further_outputs[i], scope.prefix + output);
      scope.values[node.outputs[i]] = call.further_outputs[i];
    }
  }

  std::vector<Value> read_function(const StoredFunction& function, Call& call,
                                   const std::string& name, const Scope& caller) {
    count_nodes(function.defaults.size() + function.body.inputs.size());
    call.attributes.insert(call.attributes.end(), function.defaults.begin(),
                           function.defaults.end());
    Scope scope{.depth = caller.depth + 1,
                .opset = function.opset != 0 ? function.opset : caller.opset,
                .prefix = printable_name(name) + "/",
                .arguments = call.attributes};
    for (size_t i = 0; i < function.body.inputs.size(); ++i)
      scope.values[function.body.inputs[i].name] =
          call.has_input(i) ? call.inputs[i] : std::nullopt;
    return read_graph(function.body, scope);
  }

  /// Exporters branch on shapes, which are known by now.
  std::vector<Value> read_branch(const Call& call, Scope& outer) {
    const Attribute* branch = call.find(integer_in(call.input()) ? "then_branch" : "else_branch");
    if (!branch || !branch->graph) base::reject("a branch is missing");
    Scope scope{&outer, outer.depth + 1, outer.opset, outer.prefix, outer.arguments};
    return read_graph(*branch->graph, scope);
  }

  StoredModel model_;
  Builder builder_;
  TensorReader tensors_;
  /// By domain, name and overload.
  std::map<std::array<std::string_view, 3>, const StoredFunction*> functions_;
  std::map<const StoredGraph*, Names> read_names_;
  size_t nodes_ = 0;
};

ModelOutline::Port outline_of(const Port& port) {
  ModelOutline::Port result{printable_name(port.name)};
  try {
    result.type = name_of(element_type(port.type));
  } catch (const Error&) {
    result.type.clear();
  }
  if (!port.shape) return result;
  std::vector<ModelOutline::Dimension>& shape = result.shape.emplace();
  for (const auto& [size, name] : *port.shape)
    shape.push_back({size > 0 ? std::optional(size) : std::nullopt, printable_name(name)});
  return result;
}

}  // namespace

bool is_onnx(base::ByteView file) { return looks_like_model(file); }

ir::Graph import_model(const base::SharedBytes& file, const Origin& origin,
                       const InputShapes& shapes, const ir::Evaluator& evaluator) {
  return Importer(file, origin, evaluator).read(shapes);
}

ModelOutline outline(const base::SharedBytes& file) {
  const StoredModel model = parse_model(file.view());
  ModelOutline result;
  for (const Port& input : inputs_of(model.graph)) result.inputs.push_back(outline_of(input));
  for (const Port& output : model.graph.outputs) result.outputs.push_back(outline_of(output));
  std::set<std::array<std::string_view, 3>> functions;
  for (const StoredFunction& function : model.functions)
    functions.insert({function.domain, function.name, function.overload});
  for (const StoredNode& node : model.graph.nodes) {
    const std::string type = type_of(node);
    result.operators.push_back(
        {printable_name(node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name),
         type, is_built_in(type) || functions.contains({node.domain, node.type, node.overload})});
  }
  return result;
}

}  // namespace npuforge::onnx
