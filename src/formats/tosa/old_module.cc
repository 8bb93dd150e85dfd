#include "formats/tosa/old_module.h"

#include <algorithm>
#include <iterator>
#include <unordered_set>

#include "base/error.h"
#include "formats/tosa/attribute_layout.h"
#include "formats/tosa/builder.h"
#include "formats/tosa/old_values.h"
#include "formats/tosa/packing.h"
#include "formats/tosa/version.h"

namespace npuforge::tosa {
namespace {

using enum ElementType;

bool is_unsigned(ElementType type) { return type == kUint8 || type == kUint16; }

/// 1.0 holds the same bits in a signed type.
ElementType signed_type(ElementType type) {
  if (type == kUint8) return kInt8;
  return type == kUint16 ? kInt16 : type;
}

bool may_be_unsigned(Op op) {
  using enum Op;
  return op == kRescale || (op >= kConcat && op <= kScatter) || (op >= kConst && op <= kWhileLoop);
}

struct Context {
  Layout layout;
  FlatFile& file;
  const ValueIndex& values;
  std::unordered_set<const Value*> constants;
};

/// Rewrites one operator. An operand that is missing reads as a float32 scalar, so that an illegal
/// operator becomes an illegal operator of 1.0.
class Upgrade {
 public:
  Upgrade(const Context& context, size_t block, Builder& builder, const OldOperator& old)
      : context_(context),
        block_(block),
        builder_(builder),
        old_(old),
        op_{.op = old_op_numbered(old.number).value_or(Op{0}),
            .inputs = old.inputs,
            .outputs = old.outputs},
        attributes_(op_.attributes) {}

  Operator run() && {
    if (RemovedOp{old_.number} == RemovedOp::kFullyConnected) {
      fully_connected();
    } else {
      if (op_.op == Op{0} && context_.layout == Layout::kCandidate) reject_interim_layout();
      rewrite();
      op_.lacks_attributes = !old_.table.exists() && !attribute_layout(op_.op).empty() &&
                             old_tags_of(old_.number).early != 0;
    }
    if (!may_be_unsigned(op_.op)) reject_unsigned_operands();
    return std::move(op_);
  }

 private:
  void rewrite() {
    using enum Op;
    switch (op_.op) {
      case kAvgPool2d:
      case kMaxPool2d:
        return pool();
      case kConv2d:
      case kConv3d:
      case kDepthwiseConv2d:
      case kTransposeConv2d:
        return convolution();
      case kMatmul:
        expect_no_more_inputs_than(2);
        return append({zero_point(input(0), integer(0)), zero_point(input(1), integer(1))});
      case kNegate:
        expect_no_more_inputs_than(1);
        return append({zero_point(input(0), integer(0)), zero_point(output(), integer(1))});
      case kClamp:
        return clamp();
      case kMul:
        return multiply();
      case kTable:
        expect_no_more_inputs_than(1);
        return append({list(input(0).type, numbers<int16_t>(0))});
      case kPad:
        return pad();
      case kReshape:
        return reshape();
      case kSlice:
        return move_shapes_to_operands<int32_t>(2);
      case kTile:
        return move_shapes_to_operands<int32_t>(1);
      case kResize:
        attributes_.mode = ResizeMode{old_.table.number<uint32_t>(slot_of(3))};
        return move_shapes_to_operands<int16_t>(3);
      case kRescale:
        return rescale();
      case kConst:
        if (output().is_shape) op_.op = kConstShape;
        return;
      case kArgmax:
      case kReduceMax:
      case kReduceMin:
        expect_no_field(1);
        attributes_.axis = integer(0);
        return;
      case kMaximum:
      case kMinimum:
        return;
      default:
        attributes_ = read_attributes(op_.op, old_.table);
    }
  }

  void pool() {
    expect_no_more_inputs_than(1);
    expect_no_field(6);
    attributes_.pad = integers(0);
    attributes_.kernel = integers(1);
    attributes_.stride = integers(2);
    if (op_.op == Op::kMaxPool2d) return;
    attributes_.acc_type = old_type_numbered(integer(5));
    append({zero_point(input(0), integer(3)), zero_point(output(), integer(4))});
  }

  void convolution() {
    expect_no_more_inputs_than(3);
    attributes_.pad = integers(0);
    attributes_.stride = integers(1);
    // In the place of the dilation, TRANSPOSE_CONV2D repeated its output's shape, until rc0.
    const bool is_transposed = op_.op == Op::kTransposeConv2d;
    if (!is_transposed) attributes_.dilation = integers(2);
    const size_t next = is_transposed && context_.layout == Layout::kCandidate ? 2 : 3;
    attributes_.local_bound = flag(next + 2);
    if (context_.layout >= Layout::k0100)
      attributes_.acc_type = old_type_numbered(integer(next + 3));
    if (!attributes_.acc_type) attributes_.acc_type = accumulator_type();
    const Value image = widened(input(0));
    const Value weights = widened(input(1));
    if (op_.inputs.size() >= 2) {
      op_.inputs[0] = image.name;
      op_.inputs[1] = weights.name;
    }
    append({zero_point(image, integer(next)), zero_point(weights, integer(next + 1))});
  }

  void fully_connected() {
    if (op_.inputs.size() != 3 || op_.outputs.size() != 1 || input(0).shape.size() != 2 ||
        input(1).shape.size() != 2 || output().shape.size() != 2) {
      base::reject("it needs an input, weights and an output of rank 2, and a bias");
    }
    const auto as_image = [](const Value& matrix) {
      return Builder::Dimensions{matrix.shape[0], 1, 1, matrix.shape[1]};
    };
    const Value image = widened(reshaped(input(0), as_image(input(0))));
    const Value weights = widened(reshaped(input(1), as_image(input(1))));
    const Value sums = builder_.apply(
        Op::kConv2d,
        {image, weights, input(2), zero_point(image, integer(0)), zero_point(weights, integer(1))},
        output().type, as_image(output()),
        {.stride = {1, 1},
         .dilation = {1, 1},
         .pad = {0, 0, 0, 0},
         .acc_type = accumulator_type()});
    reject_unsigned_operands();
    op_.op = Op::kReshape;
    op_.inputs = {sums.name, builder_.shape(output().shape).name};
  }

  /// For a convolution that does not state it.
  ElementType accumulator_type() const {
    return output().type == kBfloat16 ? kFloat32 : output().type;
  }

  /// Convolutions of 16-bit floats could give their float32 sums. In 1.0 only those of float32 do.
  Value widened(const Value& operand) {
    const bool is_16_bit = operand.type == kFloat16 || operand.type == kBfloat16;
    return is_16_bit && output().type == kFloat32 ? builder_.cast(operand, kFloat32) : operand;
  }

  void clamp() {
    const bool has_four_limits =
        old_.tag == old_tags_of(old_.number).early || (context_.layout == Layout::k0100 && has(3));
    expect_no_field(2);
    attributes_.min_val = has_four_limits ? integer_or_float(0, 2) : element(0);
    attributes_.max_val = has_four_limits ? integer_or_float(1, 3) : element(1);
  }

  void pad() {
    expect_no_more_inputs_than(2);
    move_shapes_to_operands<int32_t>(1);
    const bool has_two_values =
        context_.layout < Layout::k0100 || (context_.layout == Layout::k0100 && has(2));
    std::vector<uint8_t> value = has_two_values ? integer_or_float(1, 2) : element(0);
    const ElementType type = signed_type(input(0).type);
    value.resize(size_of(type));
    append({builder_.constant(type, {1}, base::SharedBytes(std::move(value)))});
  }

  void multiply() {
    if (op_.inputs.size() == 2) return append({list(kInt8, {integer(0)})});
    if (op_.inputs.size() == 3 && input(2).shape.empty())
      op_.inputs[2] = reshaped(input(2), {1}).name;
  }

  void reshape() {
    const bool has_operand = op_.inputs.size() > 1;
    if (has_operand && !input(1).is_shape) return;
    if (has_operand) context_.file.charge(input(1).data.size());
    std::vector<int64_t> shape =
        has_operand ? base::values_of<int64_t>(input(1).data.view()) : numbers<int32_t>(0);
    // Converters left one dimension open, as their frameworks do.
    const auto open = std::ranges::find(shape, -1);
    if (open != shape.end() && shape.size() == output().shape.size()) {
      *open = output().shape[open - shape.begin()];
      if (has_operand) op_.inputs[1] = builder_.shape(shape).name;
    }
    if (op_.inputs.size() == 1) append({builder_.shape(shape)});
  }

  void rescale() {
    expect_no_more_inputs_than(3);
    // For some weeks of 0.100 the table kept its lists beside the operands. The offset of a list is
    // a multiple of 4; the flag that took its place is 0 or 1.
    const bool has_lists = old_.tag == old_tags_of(old_.number).early || op_.inputs.size() == 1 ||
                           old_.table.number<uint8_t>(slot_of(2)) > 1;
    const size_t flags = has_lists ? 4 : 2;
    attributes_.scale32 = flag(flags);
    attributes_.rounding_mode = flag(flags + 1) ? RoundingMode::kDouble : RoundingMode::kSingle;
    attributes_.per_channel = flag(flags + 2);
    attributes_.input_unsigned = flag(flags + 3) || is_unsigned(input(0).type);
    attributes_.output_unsigned = flag(flags + 4) || is_unsigned(output().type);
    if (op_.inputs.size() == 1 && context_.layout <= Layout::k0100) {
      append({list(attributes_.scale32 ? kInt32 : kInt16, numbers<int32_t>(2)),
              list(kInt8, numbers<int32_t>(3))});
    }
    append({zero_point(input(0), integer(0), attributes_.input_unsigned),
            zero_point(output(), integer(1), attributes_.output_unsigned)});
  }

  /// For operators whose first `count` attributes became operands at some time.
  template <typename Stored>
  void move_shapes_to_operands(size_t count) {
    if (op_.inputs.size() != 1 || context_.layout == Layout::kCandidate) return;
    for (size_t id = 0; id < count; ++id) append({builder_.shape(numbers<Stored>(id))});
  }

  Value zero_point(const Value& tensor, int64_t value, bool is_unsigned_value = false) {
    const ElementType type = signed_type(tensor.type);
    if (numeric::is_float(type)) return builder_.scalar(type, static_cast<double>(value));
    const int64_t highest = numeric::range_of(type).highest;
    if (is_unsigned_value && value > highest && value / 2 <= highest) value -= 2 * (highest + 1);
    return list(type, {value});
  }

  Value list(ElementType type, const std::vector<int64_t>& values) {
    for (const int64_t value : values) {
      if (!numeric::is_float(type) && !numeric::range_of(type).contains(value))
        base::reject("its attribute value {} does not fit {}", value, name_of(type));
    }
    return builder_.list(type, values);
  }

  /// A constant stays one, as weights and shifts must.
  Value reshaped(const Value& value, const Builder::Dimensions& shape) {
    if (context_.constants.contains(&value))
      return builder_.constant(value.type, shape, value.data);
    return builder_.reshape(value, shape);
  }

  /// An element of the input's type, from a table that has a field for each kind.
  std::vector<uint8_t> integer_or_float(size_t integer_id, size_t float_id) const {
    const ElementType type = input(0).type;
    if (!numeric::is_float(type)) return element_of(type, integer(integer_id));
    const base::ByteView stored = old_.table.bytes(slot_of(float_id));
    return element_of(type, stored.size() < sizeof(float) ? 0 : base::load<float>(stored.data()));
  }

  /// An element of the input's type, or nothing if the field is too short.
  std::vector<uint8_t> element(size_t id) const {
    const ElementType type = input(0).type;
    const base::ByteView stored = old_.table.bytes(slot_of(id));
    if (stored.size() >= sizeof(float) &&
        is_stored_as_float32(context_.layout, type, stored.first(sizeof(float)), 1)) {
      return narrow_floats(type, stored, 1);
    }
    return stored.size() < packed_size(type, 1) ? std::vector<uint8_t>() : unpack(type, stored, 1);
  }

  void reject_unsigned_operands() const {
    for (const auto* names : {&old_.inputs, &old_.outputs}) {
      for (size_t i = 0; i < names->size(); ++i) {
        if (is_unsigned(operand(*names, i).type))
          base::reject("only RESCALE computes with unsigned tensors");
      }
    }
  }

  // Drafts after rc0 moved attributes to operands and added nan_mode, under the same stamp.
  void expect_no_more_inputs_than(size_t count) const {
    if (context_.layout == Layout::kCandidate && op_.inputs.size() > count) reject_interim_layout();
  }
  void expect_no_field(size_t id) const {
    if (context_.layout == Layout::kCandidate && has(id)) reject_interim_layout();
  }

  void append(std::initializer_list<Value> operands) {
    for (const Value& value : operands) op_.inputs.push_back(value.name);
  }

  const Value& operand(const std::vector<std::string>& names, size_t index) const {
    if (index >= names.size()) return missing_;
    if (const Value* value = context_.values.find(block_, names[index])) {
      context_.file.charge(value->shape.size() * sizeof(int32_t));
      return *value;
    }
    missing_.name = names[index];
    return missing_;
  }
  const Value& input(size_t index) const { return operand(old_.inputs, index); }
  const Value& output() const { return operand(old_.outputs, 0); }

  bool has(size_t id) const { return old_.table.has(slot_of(id)); }
  bool flag(size_t id) const { return old_.table.flag(slot_of(id)); }
  int32_t integer(size_t id) const { return old_.table.number<int32_t>(slot_of(id)); }
  std::vector<int32_t> integers(size_t id) const {
    return old_.table.numbers<int32_t>(slot_of(id));
  }

  template <typename Stored>
  std::vector<int64_t> numbers(size_t id) const {
    const std::vector<Stored> stored = old_.table.numbers<Stored>(slot_of(id));
    return {stored.begin(), stored.end()};
  }

  const Context& context_;
  size_t block_;
  Builder& builder_;
  const OldOperator& old_;
  Operator op_;
  Attributes& attributes_;
  mutable Value missing_;
};

}  // namespace

ValueIndex::ValueIndex(const std::vector<OldBlock>& blocks) {
  for (const OldBlock& old : blocks) {
    ByName& own = own_.emplace_back();
    for (Value& value : old.block->values) {
      own.emplace(value.name, &value);
      all_.emplace(value.name, &value);
    }
  }
}

Value* ValueIndex::find(size_t block, const std::string& name) const {
  for (const ByName* scope : {&own_[block], &all_}) {
    if (const auto found = scope->find(name); found != scope->end()) return found->second;
  }
  return nullptr;
}

void upgrade(Module& module, std::vector<OldBlock> blocks, Layout layout, FlatFile& file) {
  const ValueIndex values(blocks);
  fold_shapes(blocks, values, file);
  Context context{layout, file, values};
  for (size_t block = 0; block < blocks.size(); ++block) {
    for (const OldOperator& op : blocks[block].operators) {
      if (old_op_numbered(op.number) == Op::kConst && op.outputs.size() == 1)
        context.constants.insert(values.find(block, op.outputs[0]));
    }
  }

  Names names(module);
  std::vector<Block> additions(blocks.size());
  for (size_t block = 0; block < blocks.size(); ++block) {
    Builder builder(additions[block], names);
    for (const OldOperator& op : blocks[block].operators) {
      const std::string place = fmt::format(
          "the operator that makes '{}'", op.outputs.empty() ? "" : base::printable(op.outputs[0]));
      Operator upgraded =
          base::within(place, [&] { return Upgrade(context, block, builder, op).run(); });
      additions[block].operators.push_back(std::move(upgraded));
    }
  }
  for (size_t index = 0; index < blocks.size(); ++index) {
    Block& block = *blocks[index].block;
    block.operators = std::move(additions[index].operators);
    std::ranges::move(additions[index].values, std::back_inserter(block.values));
    for (Value& value : block.values) value.type = signed_type(value.type);
  }
}

}  // namespace npuforge::tosa
