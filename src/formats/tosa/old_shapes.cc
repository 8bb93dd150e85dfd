#include <algorithm>
#include <utility>

#include "base/error.h"
#include "formats/tosa/old_module.h"

namespace npuforge::tosa {
namespace {

using Numbers = std::vector<int64_t>;

constexpr uint32_t kConstShapeNumber = 73;

/// An operator whose result is a shape still to be computed.
struct Fold {
  OldOperator* op;
  Value* result;
  std::vector<const Value*> inputs;
  size_t unknown_inputs = 0;
};

bool is_known(const Value& shape) {
  return shape.is_shape && (!shape.data.empty() || shape.shape[0] == 0);
}

int64_t combine(RemovedOp op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool is_undefined = false;
  switch (op) {
    case RemovedOp::kAddShape:
      is_undefined = __builtin_add_overflow(a, b, &result);
      break;
    case RemovedOp::kSubShape:
      is_undefined = __builtin_sub_overflow(a, b, &result);
      break;
    case RemovedOp::kMulShape:
      is_undefined = __builtin_mul_overflow(a, b, &result);
      break;
    default:
      is_undefined = b == 0 || (b == -1 && a == INT64_MIN);
      if (!is_undefined) result = a / b;
  }
  if (is_undefined) base::reject("{} and {} give no valid dimension", a, b);
  return result;
}

Numbers evaluate(const Fold& fold, FlatFile& file) {
  const RemovedOp op{fold.op->number};
  if (op == RemovedOp::kDim) {
    const auto axis = fold.op->table.number<uint32_t>(slot_of(0));
    if (fold.inputs.size() != 1 || axis >= fold.inputs[0]->shape.size())
      base::reject("DIM asks for an axis that its input lacks");
    return {fold.inputs[0]->shape[axis]};
  }
  std::vector<Numbers> inputs;
  for (const Value* input : fold.inputs) {
    file.charge(2 * input->data.size());
    inputs.push_back(base::values_of<int64_t>(input->data.view()));
  }
  Numbers result;
  if (op == RemovedOp::kConcatShape) {
    for (const Numbers& input : inputs) result.insert(result.end(), input.begin(), input.end());
    return result;
  }
  if (inputs.size() != 2 || inputs[0].size() != inputs[1].size())
    base::reject("its operator needs two shapes of one length");
  for (size_t i = 0; i < inputs[0].size(); ++i)
    result.push_back(combine(op, inputs[0][i], inputs[1][i]));
  return result;
}

void finish(const Fold& fold, FlatFile& file) {
  base::within(fmt::format("shape '{}'", base::printable(fold.result->name)), [&] {
    const Numbers numbers = evaluate(fold, file);
    if (std::ssize(numbers) != fold.result->shape[0])
      base::reject("it has {} values, not {}", numbers.size(), fold.result->shape[0]);
    fold.result->data = base::SharedBytes::copy_of(base::bytes_of(numbers));
  });
  fold.op->number = kConstShapeNumber;
  fold.op->inputs.clear();
}

std::vector<Fold> find_folds(std::vector<OldBlock>& blocks, const ValueIndex& values) {
  std::vector<Fold> folds;
  for (size_t block = 0; block < blocks.size(); ++block) {
    for (OldOperator& op : blocks[block].operators) {
      const RemovedOp kind{op.number};
      if (kind != RemovedOp::kDim &&
          (kind < RemovedOp::kConcatShape || kind > RemovedOp::kDivShape))
        continue;
      Fold fold{&op, op.outputs.size() == 1 ? values.find(block, op.outputs[0]) : nullptr};
      for (const std::string& name : op.inputs) fold.inputs.push_back(values.find(block, name));
      if (!fold.result || !fold.result->is_shape || std::ranges::count(fold.inputs, nullptr) != 0)
        base::reject("an operator on shapes lacks an operand, or its result is no shape");
      fold.result->data = {};
      folds.push_back(std::move(fold));
    }
  }
  return folds;
}

}  // namespace

// Operators may come in any order, so each waits for the shapes that it reads.
void fold_shapes(std::vector<OldBlock>& blocks, const ValueIndex& values, FlatFile& file) {
  std::vector<Fold> folds = find_folds(blocks, values);
  std::unordered_map<const Value*, std::vector<Fold*>> waiting;
  std::vector<Fold*> ready;
  for (Fold& fold : folds) {
    for (const Value* input : fold.inputs) {
      if (RemovedOp{fold.op->number} == RemovedOp::kDim || is_known(*input)) continue;
      waiting[input].push_back(&fold);
      ++fold.unknown_inputs;
    }
    if (fold.unknown_inputs == 0) ready.push_back(&fold);
  }
  for (size_t next = 0; next < ready.size(); ++next) {
    finish(*ready[next], file);
    for (Fold* reader : std::exchange(waiting[ready[next]->result], {})) {
      if (--reader->unknown_inputs == 0) ready.push_back(reader);
    }
  }
  for (const Fold& fold : folds) {
    if (fold.unknown_inputs == 0) continue;
    base::reject(
        "shape '{}' is computed from values that are not constant, which TOSA 1.0 cannot express; "
        "export the model with static shapes",
        base::printable(fold.result->name));
  }
}

}  // namespace npuforge::tosa
