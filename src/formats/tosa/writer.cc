#include "formats/tosa/writer.h"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "formats/tosa/attribute_layout.h"
#include "formats/tosa/builder.h"
#include "formats/tosa/closure.h"
#include "formats/tosa/fields.h"
#include "formats/tosa/names.h"
#include "formats/tosa/packing.h"
#include "tosa_generated.h"

namespace npuforge::tosa {
namespace {

using flatbuffers::Offset;
using NameSet = std::unordered_set<std::string_view>;

/// Where the elements of a constant went.
struct Placement {
  Offset<flatbuffers::Vector<uint8_t>> inside;
  uint64_t offset = 0;
  uint64_t size = 0;
};

uint64_t padded_size(const Value& value) {
  return base::round_up(packed_size(value.type, value.data.size() / size_of(value.type)),
                        kDataAlignment);
}

/// Arm's model refuses a value that its block does not mention. A variable of the outermost block
/// may serve nested ones, so it is read once; anything else goes.
void settle_unused_values(Block& block, bool is_outermost, Names& names) {
  std::unordered_set<std::string> used(block.inputs.begin(), block.inputs.end());
  used.insert(block.outputs.begin(), block.outputs.end());
  for (const Operator& op : block.operators) {
    used.insert(op.inputs.begin(), op.inputs.end());
    used.insert(op.outputs.begin(), op.outputs.end());
  }
  std::vector<Value> idle_variables;
  std::erase_if(block.values, [&](const Value& value) {
    if (used.contains(value.name)) return false;
    const bool is_kept = value.is_variable && is_outermost;
    if (is_kept) idle_variables.push_back(value);
    return !is_kept;
  });
  for (const Value& variable : idle_variables)
    Builder(block, names).apply(Op::kIdentity, {variable}, variable.type, variable.shape);
}

void prepare(Module& module) {
  close_blocks(module);
  Names names(module);
  for (Region& region : module.regions) {
    for (Block& block : region.blocks) {
      // The tensor itself declares a variable.
      std::erase_if(block.operators, [](const Operator& op) { return op.op == Op::kVariable; });
      // Arm's model needs a constant before its users, though others may come in any order.
      std::stable_partition(block.operators.begin(), block.operators.end(),
                            [](const Operator& op) { return is_constant(op.op); });
      settle_unused_values(block, region.name == "main", names);
    }
  }
}

class Writer {
 public:
  /// Constants that do not go inside the FlatBuffer are placed from `outside_start` on.
  Writer(const Module& module, uint64_t max_inline_bytes, uint64_t outside_start)
      : inline_bytes_left_(max_inline_bytes), end_(outside_start) {
    std::vector<Offset<file::Region>> regions;
    for (const Region& region : module.regions) {
      std::vector<Offset<file::Block>> blocks;
      for (const Block& block : region.blocks) blocks.push_back(write(block));
      const auto name = text(region.name);
      regions.push_back(file::CreateRegion(builder_, name, builder_.CreateVector(blocks)));
    }
    const auto version = file::CreateVersion(builder_, 1, 0, 0, /*is_draft=*/false);
    file::FinishGraphBuffer(builder_,
                            file::CreateGraph(builder_, version, builder_.CreateVector(regions)));
  }

  bool has_outside_data() const { return !outside_.empty(); }
  uint64_t flatbuffer_size() const { return builder_.GetSize(); }

  std::vector<uint8_t> bytes() const {
    const uint8_t* start = builder_.GetBufferPointer();
    std::vector<uint8_t> file(start, start + flatbuffer_size());
    if (has_outside_data()) file.resize(end_);
    for (const auto& [offset, value] : outside_)
      pack(value->type, value->data.view(), &file[offset]);
    return file;
  }

 private:
  Offset<file::Block> write(const Block& block) {
    NameSet variables;
    std::vector<Offset<file::Tensor>> tensors;
    std::vector<Offset<file::Shape>> shapes;
    for (const Value& value : block.values) {
      if (value.is_variable) variables.insert(value.name);
      if (value.is_shape) {
        shapes.push_back(write_shape(value));
      } else {
        tensors.push_back(write_tensor(value));
      }
    }
    std::vector<Offset<file::Operator>> operators;
    for (const Operator& op : block.operators) operators.push_back(write(op, variables));
    const auto name = text(block.name);
    const auto operator_list = builder_.CreateVector(operators);
    const auto tensor_list = builder_.CreateVector(tensors);
    const auto inputs = texts(block.inputs);
    const auto outputs = texts(block.outputs);
    return file::CreateBlock(builder_, name, operator_list, tensor_list, inputs, outputs,
                             builder_.CreateVector(shapes));
  }

  Offset<file::Tensor> write_tensor(const Value& value) {
    const uint32_t type = base::within(fmt::format("tensor '{}'", base::printable(value.name)),
                                       [&] { return number_of(value.type); });
    const auto name = text(value.name);
    const auto shape = builder_.CreateVector(value.shape);
    const Placement data = place(value);
    return file::CreateTensor(builder_, name, shape, type, data.inside, value.is_variable,
                              value.is_unranked, text(value.variable_name), data.offset, data.size);
  }

  Offset<file::Shape> write_shape(const Value& value) {
    const auto name = text(value.name);
    return file::CreateShape(builder_, name, value.shape.at(0), place(value).inside);
  }

  Offset<file::Operator> write(const Operator& op, const NameSet& variables) {
    Op code = op.op;
    Op tag = op.op;
    if (op.op == Op::kVariableRead || op.op == Op::kVariableWrite) code = Op::kIdentity;
    if (op.op == Op::kIdentity && op.inputs.size() == 1 && op.outputs.size() == 1) {
      if (variables.contains(op.inputs[0])) tag = Op::kVariableRead;
      if (variables.contains(op.outputs[0])) tag = Op::kVariableWrite;
    }
    const bool has_table = !op.lacks_attributes && op.op >= Op::kArgmax && op.op <= Op::kConstShape;
    const auto attributes = has_table ? write_attributes(op) : 0;
    const auto inputs = texts(op.inputs);
    const auto outputs = texts(op.outputs);
    const auto location =
        op.location.empty() ? 0 : file::CreateLocation(builder_, text(op.location));
    return file::CreateOperator(builder_, static_cast<uint32_t>(code),
                                has_table ? static_cast<uint8_t>(tag) : 0, attributes, inputs,
                                outputs, location);
  }

  /// What a field of an attribute table holds: lists and texts are written before their table.
  using Stored = std::variant<uint8_t, uint32_t, Offset<void>>;

  Offset<file::Attribute> write_attributes(const Operator& op) {
    std::vector<Stored> fields;
    for (const AttributeField& field : attribute_layout(op.op)) {
      fields.push_back(
          std::visit([&](auto member) { return stored(op, op.attributes.*member); }, field));
    }
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (size_t id = 0; id < fields.size(); ++id) {
      if (const auto* flag = std::get_if<uint8_t>(&fields[id])) {
        builder_.AddElement<uint8_t>(slot_of(id), *flag, 0);
      } else if (const auto* number = std::get_if<uint32_t>(&fields[id])) {
        builder_.AddElement<uint32_t>(slot_of(id), *number, 0);
      } else {
        builder_.AddOffset(slot_of(id), std::get<Offset<void>>(fields[id]));
      }
    }
    return builder_.EndTable(start);
  }

  template <typename T>
  Stored stored(const Operator& op, const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      return static_cast<uint8_t>(value);
    } else if constexpr (std::is_same_v<T, std::optional<ElementType>>) {
      return value ? number_of(*value) : 0;
    } else if constexpr (std::is_same_v<T, std::string>) {
      return text(value).Union();
    } else if constexpr (std::is_class_v<T>) {
      // CUSTOM's bytes are opaque, so their length matters.
      if (op.op == Op::kClamp) return padded(base::bytes_of(value)).Union();
      return builder_.CreateVector(value).Union();
    } else {
      return static_cast<uint32_t>(value);
    }
  }

  /// Values that share their elements in memory share them in the file too.
  Placement place(const Value& value) {
    const auto [known, is_new] =
        placements_.try_emplace({value.data.data(), value.data.size(), value.type});
    Placement& placement = known->second;
    if (!is_new) return placement;
    const uint64_t size = padded_size(value);
    if (size <= inline_bytes_left_ || value.is_shape) {
      inline_bytes_left_ -= std::min(size, inline_bytes_left_);
      pack(value.type, value.data.view(), zeros(size, placement.inside));
      return placement;
    }
    zeros(0, placement.inside);
    placement.offset = std::exchange(end_, end_ + size);
    placement.size = size;
    outside_.emplace_back(placement.offset, &value);
    return placement;
  }

  Offset<flatbuffers::Vector<uint8_t>> padded(base::ByteView bytes) {
    Offset<flatbuffers::Vector<uint8_t>> vector;
    std::ranges::copy(bytes, zeros(base::round_up(bytes.size(), kDataAlignment), vector));
    return vector;
  }

  /// The result is valid until something else is written.
  uint8_t* zeros(size_t size, Offset<flatbuffers::Vector<uint8_t>>& vector) {
    make_room(size);
    uint8_t* bytes = nullptr;
    builder_.ForceVectorAlignment(size, 1, kDataAlignment);
    vector = builder_.CreateUninitializedVector(size, &bytes);
    std::fill_n(bytes, size, 0);
    return bytes;
  }

  Offset<flatbuffers::String> text(const std::string& value) {
    make_room(value.size());
    return builder_.CreateString(value);
  }

  Offset<flatbuffers::Vector<Offset<flatbuffers::String>>> texts(
      const std::vector<std::string>& values) {
    std::vector<Offset<flatbuffers::String>> offsets;
    offsets.reserve(values.size());
    for (const std::string& value : values) offsets.push_back(text(value));
    return builder_.CreateVector(offsets);
  }

  /// Every table has a text, so asking here and for data keeps the whole within bounds.
  void make_room(uint64_t size) const {
    constexpr uint64_t kMargin = 1 << 24;
    if (flatbuffer_size() + size + kMargin > FLATBUFFERS_MAX_BUFFER_SIZE)
      base::reject("its graph does not fit the 2 GiB that a TOSA file has for one");
  }

  flatbuffers::FlatBufferBuilder builder_;
  uint64_t inline_bytes_left_;
  uint64_t end_;
  std::map<std::tuple<const uint8_t*, size_t, ElementType>, Placement> placements_;
  std::vector<std::pair<uint64_t, const Value*>> outside_;
};

}  // namespace

std::vector<uint8_t> write_module(Module module, uint64_t max_inline_bytes) {
  prepare(module);
  uint64_t outside_start = kDataAlignment;
  {
    const Writer writer(module, max_inline_bytes, outside_start);
    if (!writer.has_outside_data()) return writer.bytes();
    outside_start = base::round_up(writer.flatbuffer_size(), kDataAlignment);
  }
  // Only the offsets change, and not the room that they take.
  return Writer(module, max_inline_bytes, outside_start).bytes();
}

}  // namespace npuforge::tosa
