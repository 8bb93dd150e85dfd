#include "formats/tosa_import/importer.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "formats/tosa_import/bounds.h"
#include "formats/tosa_import/operations.h"
#include "formats/tosa_import/signatures.h"
#include "ir/verifier.h"
#include "numeric/values.h"

namespace npuforge::tosa {
namespace {

using ir::TensorId;

/// What the uses of all blocks share.
struct Context {
  const Module& module;
  const ImportOptions& options;
  Import result;
  std::unordered_map<std::string_view, TensorId> variables;
  /// The first of each name.
  std::unordered_map<std::string_view, const Region*> regions;
  std::map<std::pair<const Region*, std::string_view>, const Block*> blocks;
  size_t open_operators = 0;  ///< whose import has begun and waits for another's
  size_t allowance = 0;       ///< what `extent_of` all further uses of blocks may add up to
};

size_t extent_of(const Block& block) {
  size_t size = 1 + block.values.size() + block.inputs.size() + block.outputs.size();
  for (const Operator& op : block.operators) size += 1 + op.inputs.size() + op.outputs.size();
  return size;
}

/// A block is imported once for each use, so a small file could ask for any amount of work.
size_t allowance_of(const Module& module) {
  constexpr size_t kMostGrowth = 16;
  size_t allowance = 1 << 17;
  for (const Region& region : module.regions) {
    for (const Block& block : region.blocks) allowance += kMostGrowth * extent_of(block);
  }
  return allowance;
}

void check_shape(const Value& value) {
  const std::string name = base::printable(value.name);
  if (value.is_unranked)
    base::fail("'{}' has no known shape; infer the graph's shapes first", name);
  if (value.shape.size() > kMaxRank)
    base::reject("'{}' has more than {} dimensions", name, kMaxRank);
  if (value.is_shape) return;
  double elements = 1;
  for (const int32_t size : value.shape) {
    if (size < 1)
      base::reject("'{}' has the empty or unknown shape {}", name, ir::to_string(value.shape));
    elements *= size;
  }
  if (elements > ir::kMaxElements)
    base::fail("'{}' has more than the limit of {} elements", name, ir::kMaxElements);
}

base::SharedBytes converted(const Value& value, ElementType type) {
  if (type == value.type) return value.data;
  return base::SharedBytes(numeric::convert_values(value.type, value.data.view(), type));
}

/// One use of a block. Operators are imported in the file's order, except that each comes after
/// those that make its inputs.
class BlockImporter {
 public:
  BlockImporter(Context& context, const Region& region, const Block& block, BlockImporter* outer)
      : context_(context),
        region_(region),
        block_(block),
        outer_(outer),
        depth_(outer ? outer->depth_ + 1 : 0),
        emitter_(context.result.graph.tensors, result_.operators),
        states_(block.operators.size(), State::kWaiting) {}

  ir::Region run() {
    declare();
    for (const std::string& name : block_.inputs) {
      Slot& slot = own(name);
      // Arm's test generator can leave a CONST without data, and list it as an input.
      if (slot.maker && block_.operators[*slot.maker].op == Op::kConst)
        states_[std::exchange(slot.maker, std::nullopt).value()] = State::kDone;
      if (slot.tensor || slot.maker)
        base::reject("the input '{}' already has a value", base::printable(name));
      result_.inputs.push_back(slot.tensor.emplace(add_tensor(*slot.value)));
      if (!outer_) context_.result.declared_types[*slot.tensor] = slot.value->type;
    }
    for (size_t index = 0; index < states_.size(); ++index) import_with_its_inputs(index);
    for (const std::string& name : block_.outputs) result_.outputs.push_back(read(find(name)));
    return std::move(result_);
  }

 private:
  enum class State : uint8_t { kWaiting, kOpen, kDone };

  struct Slot {
    const Value* value;
    std::optional<size_t> maker;
    std::optional<TensorId> tensor;
  };

  void declare() {
    if (extent_of(block_) > context_.allowance)
      base::fail("its blocks are used so often that they unfold to more than the limit");
    context_.allowance -= extent_of(block_);
    slots_.reserve(block_.values.size());
    for (const Value& value : block_.values) {
      check_shape(value);
      // Serialisers repeat a declaration when a value is used twice.
      if (slots_.emplace(value.name, Slot{&value}).second && value.is_variable)
        declare_variable(value);
    }
    for (size_t index = 0; index < block_.operators.size(); ++index) {
      for (const std::string& name : block_.operators[index].outputs) {
        const auto slot = slots_.find(name);
        if (slot == slots_.end() || slot->second.value->is_variable) continue;
        if (slot->second.maker) base::reject("'{}' is written twice", base::printable(name));
        slot->second.maker = index;
      }
    }
  }

  void declare_variable(const Value& value) {
    if (context_.variables.contains(value.name)) return;
    const TensorId id = add_tensor(value);
    context_.variables[value.name] = id;
    context_.result.graph.variables.push_back({id, converted(value, computed(value.type))});
    context_.result.declared_types[id] = value.type;
  }

  ElementType computed(ElementType declared) const {
    const bool widens =
        context_.options.evaluation != Evaluation::kNormal && numeric::is_float(declared);
    return widens ? ElementType::kFloat64 : declared;
  }

  TensorId add_tensor(const Value& value) {
    if (value.is_shape)
      base::fail("the shape '{}' must be a constant", base::printable(value.name));
    return emitter_.add_tensor({base::printable(value.name), computed(value.type), value.shape});
  }

  TensorId add_constant(const Value& value, ElementType type) {
    if (value.is_shape || value.data.empty())
      base::reject("'{}' has no value", base::printable(value.name));
    return emitter_.add_tensor(
        {base::printable(value.name), type, value.shape, {}, converted(value, type)});
  }

  Slot& own(const std::string& name) {
    const auto slot = slots_.find(name);
    if (slot == slots_.end()) base::reject("'{}' is not declared", base::printable(name));
    return slot->second;
  }

  /// A name that this block gives no value may be one of the blocks around it.
  Slot& find(const std::string& name) {
    const auto found = slots_.find(name);
    const Slot* slot = found == slots_.end() ? nullptr : &found->second;
    if (outer_ && !(slot && (slot->maker || slot->tensor || slot->value->is_variable ||
                             !slot->value->data.empty())))
      return outer_->find(name);
    Slot& mine = own(name);
    if (mine.maker) import_with_its_inputs(*mine.maker);
    return mine;
  }

  /// Constants are added when they are first read, so that weights are never widened in vain.
  TensorId read(Slot& slot, bool as_weights = false) {
    const Value& value = *slot.value;
    if (slot.tensor) return *slot.tensor;
    if (value.is_variable)
      return emitter_.apply(ir::Identity{}, {context_.variables.at(value.name)});
    if (as_weights) return add_constant(value, value.type);
    return slot.tensor.emplace(add_constant(value, computed(value.type)));
  }

  /// A chain of operators may be as long as the file, so it is followed without recursion.
  void import_with_its_inputs(size_t first) {
    constexpr size_t kMaxOpen = 512;
    if (states_[first] == State::kDone) return;
    if (++context_.open_operators > kMaxOpen)
      base::fail("its blocks wait for each other more than {} deep", kMaxOpen);
    std::vector<std::pair<size_t, size_t>> path;  // an operator and its next input
    const auto open = [&](size_t index) {
      if (states_[index] == State::kOpen)
        base::reject("operator {} depends on its own result", index);
      if (states_[index] == State::kDone) return;
      states_[index] = State::kOpen;
      path.emplace_back(index, 0);
    };
    for (open(first); !path.empty();) {
      const size_t index = path.back().first;
      const Operator& op = block_.operators[index];
      if (path.back().second < op.inputs.size()) {
        const auto slot = slots_.find(op.inputs[path.back().second++]);
        if (slot != slots_.end() && slot->second.maker) open(*slot->second.maker);
        continue;
      }
      const std::string name = base::printable(op.outputs.empty() ? op.location : op.outputs[0]);
      const std::string place = ir::describe_operator(index, name_of(op.op), name);
      LevelCheck level{context_.options.level};
      base::within(place, [&] { import_operator(op, name, level); });
      if (context_.result.beyond_level.empty() && !level.violation.empty())
        context_.result.beyond_level = place + ": " + level.violation;
      states_[index] = State::kDone;
      path.pop_back();
    }
    --context_.open_operators;
  }

  Slot& destination(const std::string& name) {
    if (slots_.contains(name) || !outer_ || !context_.variables.contains(name)) return own(name);
    return outer_->destination(name);
  }

  void import_operator(const Operator& source, const std::string& name, LevelCheck& level) {
    Call call{source};
    for (const std::string& input : source.inputs) call.inputs.push_back(find(input).value);
    for (const std::string& output : source.outputs)
      call.outputs.push_back(destination(output).value);
    check_signature(call, is_past_1_0(context_.module));
    if (source.op == Op::kConst && call.output().data.empty()) base::reject("it has no data");
    if (source.op == Op::kConst || source.op == Op::kConstShape || source.op == Op::kVariable)
      return;

    ir::Operator op{.name = name,
                    .operation = operation_of(call, level),
                    .source_type = std::string(name_of(source.op))};
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const bool as_weights = i == 1 && std::holds_alternative<ir::Convolution>(op.operation) &&
                              context_.options.evaluation == Evaluation::kPrecise;
      if (!call.input(i).is_shape) op.inputs.push_back(read(find(source.inputs[i]), as_weights));
    }
    for (const Value* value : call.outputs) op.outputs.push_back(add_tensor(*value));
    complete(call, op);
    const std::vector<TensorId> outputs = op.outputs;
    emitter_.emit(std::move(op));
    for (size_t i = 0; i < outputs.size(); ++i) write(destination(source.outputs[i]), outputs[i]);
  }

  void write(Slot& slot, TensorId result) {
    if (!slot.value->is_variable) {
      slot.tensor = result;
      return;
    }
    emitter_.emit({emitter_.tensor(result).name,
                   ir::Identity{},
                   {result},
                   {context_.variables.at(slot.value->name)}});
  }

  /// Adds what does not come from the operands: limits, Regions and the evaluation's changes.
  void complete(const Call& call, ir::Operator& op) {
    const Attributes& attributes = call.op.attributes;
    const Evaluation evaluation = context_.options.evaluation;
    if (call.op.op == Op::kClamp) {
      const ElementType type = call.input().type;
      for (const auto* limit : {&attributes.min_val, &attributes.max_val})
        op.inputs.push_back(
            emitter_.scalar(computed(type), numeric::load_as_double(limit->data(), type)));
    }
    if (call.op.op == Op::kCondIf || call.op.op == Op::kWhileLoop) {
      op.regions.push_back(import_nested(attributes.first_graph));
      op.regions.push_back(import_nested(attributes.second_graph));
    }
    if (call.op.op == Op::kCustom) {
      try {
        ir::verify(ir::Node(context_.result.graph.tensors, op));
      } catch (const Error& error) {
        base::fail("only custom operators from and to float32 are supported: {}", error.what());
      }
    }
    if (auto* rescale = std::get_if<ir::Rescale>(&op.operation);
        rescale && attributes.rounding_mode == RoundingMode::kInexact &&
        evaluation != Evaluation::kNormal) {
      rescale->rounding = evaluation == Evaluation::kPrecise
                              ? ir::Rescale::Rounding::kLowestInexact
                              : ir::Rescale::Rounding::kHighestInexact;
    }
    if (evaluation == Evaluation::kBounds) rewrite_for_bounds(call, op, emitter_);
  }

  /// `name` is a region's, or else that of a block in this region.
  ir::Region import_nested(const std::string& name) {
    if (depth_ >= context_.options.level.nesting)
      base::reject("blocks are nested more than {} deep", context_.options.level.nesting);
    const auto named = context_.regions.find(name);
    if (named != context_.regions.end() && !named->second->blocks.empty())
      return BlockImporter(context_, *named->second, named->second->blocks[0], this).run();
    const auto block = context_.blocks.find({&region_, name});
    if (named != context_.regions.end() || block == context_.blocks.end())
      base::reject("there is no block '{}'", base::printable(name));
    return BlockImporter(context_, region_, *block->second, this).run();
  }

  Context& context_;
  const Region& region_;
  const Block& block_;
  BlockImporter* outer_;
  size_t depth_;
  ir::Region result_;
  Emitter emitter_;
  std::vector<State> states_;  ///< of each operator
  std::unordered_map<std::string_view, Slot> slots_;
};

}  // namespace

bool is_past_1_0(const Module& module) {
  return module.version.starts_with("1.") && !module.version.starts_with("1.0.");
}

Import import_module(const Module& module, const ImportOptions& options) {
  const auto region = std::ranges::find(module.regions, "main", &Region::name);
  if (region == module.regions.end()) base::reject("there is no region 'main'");
  const auto block = std::ranges::find(region->blocks, "main", &Block::name);
  if (block == region->blocks.end()) base::reject("there is no block 'main'");

  Context context{.module = module, .options = options, .allowance = allowance_of(module)};
  for (const Region& each : module.regions) {
    context.regions.emplace(each.name, &each);
    for (const Block& inner : each.blocks) context.blocks.insert({{&each, inner.name}, &inner});
  }
  ir::Region main = BlockImporter(context, *region, *block, nullptr).run();
  ir::Graph& graph = context.result.graph;
  graph.operators = std::move(main.operators);
  graph.inputs = std::move(main.inputs);
  graph.outputs = std::move(main.outputs);
  ir::verify(graph);
  return std::move(context.result);
}

}  // namespace npuforge::tosa
