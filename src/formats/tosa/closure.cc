#include "formats/tosa/closure.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "formats/tosa/builder.h"

namespace npuforge::tosa {
namespace {

/// TOSA's own limit when no level applies.
constexpr int kMaxNesting = 256;
/// Of declarations repeated in nested blocks; real graphs need kilobytes.
constexpr size_t kMaxRepeatedBytes = 64 << 20;

bool has_blocks(const Operator& op) { return op.op == Op::kCondIf || op.op == Op::kWhileLoop; }

struct Declaration {
  Value value;
  bool is_constant = false;
};

/// What a block declares.
struct Scope {
  const Scope* outer;
  std::unordered_map<std::string, Declaration> declared;

  Scope(const Block& block, const Scope* outer_scope) : outer(outer_scope) {
    for (const Value& value : block.values) declared.emplace(value.name, Declaration{value});
    for (const Operator& op : block.operators) {
      if (!is_constant(op.op) || op.outputs.size() != 1) continue;
      if (const auto found = declared.find(op.outputs[0]); found != declared.end())
        found->second.is_constant = true;
    }
  }

  const Declaration* find(const std::string& name) const {
    for (const Scope* scope = this; scope; scope = scope->outer) {
      if (const auto found = scope->declared.find(name); found != scope->declared.end())
        return &found->second;
    }
    return nullptr;
  }
};

/// Values by their name in the block that has them.
using Captures = std::map<std::string, Value>;

class Closure {
 public:
  explicit Closure(Module& module) : names_(module) {
    for (Region& region : module.regions) {
      if (!region.blocks.empty()) regions_.emplace(region.name, &region.blocks[0]);
      for (Block& block : region.blocks) states_[&block] = {};
    }
    for (auto& [block, state] : states_) {
      for (const Operator& op : block->operators) {
        for (Block* nested : blocks_of(op)) ++states_.at(nested).uses;
      }
    }
  }

  void close_if_outermost(Block& block) {
    if (states_.at(&block).uses == 0) close(block, nullptr, 0);
  }

 private:
  struct State {
    size_t uses = 0;
    bool is_visited = false;
    Captures captures;
  };

  /// Both of them, or none.
  std::vector<Block*> blocks_of(const Operator& op) const {
    std::vector<Block*> found;
    if (!has_blocks(op)) return found;
    for (const std::string* name : {&op.attributes.first_graph, &op.attributes.second_graph}) {
      if (const auto region = regions_.find(*name); region != regions_.end())
        found.push_back(region->second);
    }
    if (found.size() != 2) found.clear();
    return found;
  }

  /// A value that the block declares but gives no value is that of the blocks around it.
  static void drop_redeclarations(Block& block, const Scope& outer) {
    std::set<std::string_view> given(block.inputs.begin(), block.inputs.end());
    for (const Operator& op : block.operators) given.insert(op.outputs.begin(), op.outputs.end());
    std::erase_if(block.values, [&](const Value& value) {
      return !value.is_variable && value.data.empty() && !given.contains(value.name) &&
             outer.find(value.name);
    });
  }

  /// Returns the values that `block` needs as further inputs.
  const Captures& close(Block& block, const Scope* outer, int depth) {
    State& state = states_.at(&block);
    if (std::exchange(state.is_visited, true)) return state.captures;
    if (depth > kMaxNesting) base::reject("its blocks are nested over {} deep", kMaxNesting);
    if (outer) drop_redeclarations(block, *outer);
    Scope scope(block, outer);
    for (Operator& op : block.operators) {
      const std::vector<Block*> nested = blocks_of(op);
      Captures captures;
      for (Block* inner : nested) {
        const Captures& more = close(*inner, &scope, depth + 1);
        captures.insert(more.begin(), more.end());
      }
      if (!captures.empty()) pass(captures, op, block, nested);
    }

    std::vector<Operator> constants;
    const auto resolve = [&](const std::string& name) {
      if (scope.declared.contains(name)) return;
      const Declaration* found = scope.find(name);
      if (!found) return;
      const Value& value = found->value;
      repeated_bytes_ += sizeof value + name.size() + value.variable_name.size() +
                         value.shape.size() * sizeof(int32_t);
      if (repeated_bytes_ > kMaxRepeatedBytes)
        base::reject("its blocks use too many values of the blocks around them");
      if (found->is_constant)
        constants.push_back(
            {.op = value.is_shape ? Op::kConstShape : Op::kConst, .outputs = {name}});
      if (!found->is_constant && !value.is_variable) state.captures.emplace(name, value);
      block.values.push_back(value);
      scope.declared.emplace(name, *found);
    };
    for (const Operator& op : block.operators) {
      std::ranges::for_each(op.inputs, resolve);
      for (const std::string& name : op.outputs) {
        if (const Declaration* found = scope.find(name); found && found->value.is_variable)
          resolve(name);
      }
    }
    std::ranges::for_each(block.outputs, resolve);
    block.operators.insert(block.operators.begin(), constants.begin(), constants.end());
    return state.captures;
  }

  void pass(const Captures& captures, Operator& op, Block& owner,
            const std::vector<Block*>& nested) {
    for (Block* block : nested) {
      if (states_.at(block).uses == 1) continue;
      base::reject(
          "block '{}' is used in several places and needs values of the blocks around it; export "
          "the model with a copy for each place",
          base::printable(block->name));
    }
    const auto declare_like = [&](const Value& value, Block& block) {
      Value& copy = block.values.emplace_back(value);
      return copy.name = names_.fresh(value.name);
    };
    for (const auto& [name, value] : captures) {
      op.inputs.push_back(name);
      // A block that does not capture the name may use it for a value of its own.
      for (Block* block : nested) {
        const bool is_captured = states_.at(block).captures.contains(name);
        block->inputs.push_back(is_captured ? name : declare_like(value, *block));
      }
      if (op.op == Op::kCondIf) continue;
      // A loop carries every operand from one turn to the next, and out.
      Block& body = *nested[1];
      body.outputs.push_back(declare_like(value, body));
      body.operators.push_back(
          {.op = Op::kIdentity, .inputs = {body.inputs.back()}, .outputs = {body.outputs.back()}});
      op.outputs.push_back(declare_like(value, owner));
    }
  }

  Names names_;
  size_t repeated_bytes_ = 0;
  std::unordered_map<std::string, Block*> regions_;
  std::unordered_map<Block*, State> states_;
};

/// Older files keep the blocks that an operator names in its own region.
void give_blocks_own_regions(Module& module) {
  Names names;
  std::unordered_set<std::string> regions;
  for (const Region& region : module.regions) {
    if (!region.blocks.empty()) regions.insert(region.name);
    names.fresh(region.name);
  }
  std::vector<Region> added;
  for (Region& region : module.regions) {
    std::unordered_map<std::string, std::string> moves;  // from a block's name to its region's
    for (Block& block : region.blocks) {
      for (Operator& op : block.operators) {
        if (!has_blocks(op)) continue;
        for (std::string* name : {&op.attributes.first_graph, &op.attributes.second_graph}) {
          if (regions.contains(*name)) continue;
          const auto [move, is_new] = moves.try_emplace(*name);
          if (is_new) move->second = names.fresh(*name);
          *name = move->second;
        }
      }
    }
    std::vector<Block> staying;
    for (Block& block : region.blocks) {
      if (const auto move = moves.extract(block.name)) {
        added.emplace_back(Region{move.mapped()}).blocks.push_back(std::move(block));
      } else {
        staying.push_back(std::move(block));
      }
    }
    region.blocks = std::move(staying);
  }
  std::ranges::move(added, std::back_inserter(module.regions));
}

}  // namespace

void close_blocks(Module& module) {
  give_blocks_own_regions(module);
  Closure closure(module);
  for (Region& region : module.regions) {
    for (Block& block : region.blocks) closure.close_if_outermost(block);
  }
}

}  // namespace npuforge::tosa
