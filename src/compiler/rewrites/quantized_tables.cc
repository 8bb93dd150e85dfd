// Whatever is computed from one 8-bit value and from scalars has only 256 results. They are carried
// forward through the operators, and become a table wherever they are 8-bit again.
#include <unordered_map>

#include "compiler/rewrites/patterns.h"
#include "compiler/rewrites/quantized_layers.h"
#include "compiler/rewrites/rewrites.h"
#include "ir/byte_tables.h"

namespace npuforge::compiler {
namespace {

/// A tensor as a function of `source`.
struct Table {
  TensorId source;
  ir::Tensor results;  ///< in the order of a Map's
  /// The last operator on the way that does more than change the encoding, if any.
  const Operator* function = nullptr;
};

class Tabulator {
 public:
  explicit Tabulator(Editor& editor) : editor_(editor) {}

  void visit(const Operator& op) {
    std::optional<Table> table = tabulate(op);
    if (!table) return;
    TensorId id = op.outputs[0];
    if (quantizes_floats(editor_, op)) editor_.replace(op, id = look_up(op, *table));
    if (id != table->source) tables_.emplace(id, std::move(*table));
  }

 private:
  std::optional<Table> table_of(TensorId id) const {
    if (const auto found = tables_.find(id); found != tables_.end()) return found->second;
    const ir::Tensor& tensor = editor_[id];
    if (!numeric::is_8_bit(tensor.type) || !tensor.quantization.per_tensor()) return std::nullopt;
    return Table{id, {{}, tensor.type, {ir::kByteValues}, tensor.quantization, ir::every_byte()}};
  }

  /// A constant as the evaluator is to see it beside the 256 values.
  std::optional<ir::Tensor> parameter(TensorId id, bool broadcasts) const {
    if (const auto value = scalar_of(editor_, id)) return float_constant({}, {}, {&*value, 1});
    ir::Tensor tensor = editor_[id];
    if (!tensor.is_constant() || (broadcasts && tensor.elements() > 1)) return std::nullopt;
    if (broadcasts) tensor.shape = {};
    return tensor;
  }

  std::optional<Table> tabulate(const Operator& op) const {
    const size_t operands = broadcast_operands(op);
    if (operands == 0) return std::nullopt;
    std::optional<Table> result;
    std::vector<ir::Tensor> inputs;
    for (const TensorId id : op.inputs) {
      const bool broadcasts = inputs.size() < operands;
      if (is_known(editor_, id) || !broadcasts) {
        const auto constant = parameter(id, broadcasts);
        if (!constant) return std::nullopt;
        inputs.push_back(*constant);
        continue;
      }
      const std::optional<Table> operand = table_of(id);
      if (!operand || (result && result->source != operand->source)) return std::nullopt;
      inputs.push_back(operand->results);
      result = operand;
    }
    const ir::Tensor& output = editor_[op.outputs[0]];
    if (!result || output.shape != editor_[result->source].shape) return std::nullopt;
    result->results = editor_.evaluate(op.operation, std::move(inputs), output);
    if (!ir::Node({}, op).is_one_of<ir::Quantize, ir::Dequantize>()) result->function = &op;
    return result->results.is_constant() ? result : std::nullopt;
  }

  /// The ends of the table, if it does nothing but clamp to them.
  std::optional<std::array<int32_t, 2>> as_clamp(const Table& table) const {
    if (!same_encoding(editor_[table.source], table.results)) return std::nullopt;
    return ir::clamp_in(table.results.constant.data(), table.results.type);
  }

  TensorId look_up(const Operator& quantize, const Table& table) {
    const ir::Tensor& result = editor_[quantize.outputs[0]];
    const Operator& origin = table.function ? *table.function : quantize;
    std::optional<TensorId> id;
    if (const auto ends = as_clamp(table)) {
      id = requantized(editor_, origin, table.source, result, {{}, (*ends)[0], (*ends)[1]});
    } else if (!table.function && stored_form(editor_, quantize.inputs[0]) == table.source) {
      id =
          requantized(editor_, origin, table.source, result, as<ir::Quantize>(&quantize)->epilogue);
    }
    if (id) return *id;
    const TensorId entries = editor_.add_constant(
        {origin.name, result.type, {ir::kByteValues}, {}, table.results.constant});
    return editor_.emit(origin, ir::Map{}, {table.source, entries}, result);
  }

  Editor& editor_;
  std::unordered_map<TensorId, Table> tables_;
};

}  // namespace

void tabulate_functions(Editor& editor) {
  Tabulator tabulator(editor);
  editor.sweep([&](const Operator& op) { tabulator.visit(op); });
}

}  // namespace npuforge::compiler
