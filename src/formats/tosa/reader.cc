#include "formats/tosa/reader.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/limits.h"
#include "formats/tosa/attribute_layout.h"
#include "formats/tosa/fields.h"
#include "formats/tosa/names.h"
#include "formats/tosa/old_module.h"
#include "formats/tosa/old_values.h"
#include "formats/tosa/packing.h"
#include "formats/tosa/version.h"
#include "tosa_generated.h"

namespace npuforge::tosa {
namespace {

constexpr uint64_t kMxfpFeature = 1 << 1;
constexpr uint64_t kUnsignedCastFeature = 1 << 2;

int32_t length_of(uint64_t count) {
  return static_cast<int32_t>(std::min<uint64_t>(count, INT32_MAX));
}

class Reader {
 public:
  explicit Reader(const base::SharedBytes& bytes) : file_(bytes) {}

  Module run() {
    const Fields graph = file_.root();
    const FileVersion version = version_of(graph);
    layout_ = version.layout;
    Module module{.version = version.stamp};
    std::vector<OldBlock> old_blocks;
    for (const Fields& stored : graph.tables(file::Graph::VT_REGIONS)) {
      Region& region = module.regions.emplace_back(Region{stored.text(file::Region::VT_NAME)});
      const std::vector<Fields> blocks = stored.tables(file::Region::VT_BLOCKS);
      region.blocks.reserve(blocks.size());  // an OldBlock points into it
      for (const Fields& block : blocks) {
        Block& added = region.blocks.emplace_back(read_block(block));
        if (is_old()) old_blocks.push_back({&added, read_operators(block, read_old_operator)});
      }
    }
    if (is_old()) upgrade(module, std::move(old_blocks), layout_, file_);
    reject_features(graph.table(file::Graph::VT_COMPATIBILITY));
    return module;
  }

 private:
  bool is_old() const { return layout_ != Layout::kFinal; }

  static void reject_features(const Fields& compatibility) {
    const auto features = compatibility.number<uint64_t>(file::Compatibility::VT_FEATURES);
    if (features & kMxfpFeature) reject_draft_feature("the feature MXFP");
    if (features & kUnsignedCastFeature) reject_draft_feature("the feature CAST_INPUT_UNSIGNED");
    if (features != 0) reject_draft_feature(fmt::format("the feature set {:#x}", features));
  }

  template <typename Result>
  static std::vector<Result> read_operators(const Fields& block, Result (*read)(const Fields&)) {
    const std::vector<Fields> stored = block.tables(file::Block::VT_OPERATORS);
    std::vector<Result> operators;
    operators.reserve(stored.size());
    for (const Fields& op : stored) operators.push_back(read(op));
    return operators;
  }

  void count(const Fields& block) {
    operators_ += block.length(file::Block::VT_OPERATORS);
    base::expect_at_most(operators_, base::kMaxOperators, "operators");
    values_ += block.length(file::Block::VT_TENSORS) + block.length(file::Block::VT_SHAPES);
    base::expect_at_most(values_, base::kMaxTensors, "tensors");
    base::expect_few_ports(block.length(file::Block::VT_INPUTS),
                           block.length(file::Block::VT_OUTPUTS));
  }

  Block read_block(const Fields& stored) {
    count(stored);
    Block block{.name = stored.text(file::Block::VT_NAME),
                .inputs = stored.texts(file::Block::VT_INPUTS),
                .outputs = stored.texts(file::Block::VT_OUTPUTS)};
    if (!is_old()) block.operators = read_operators(stored, read_operator);
    const std::vector<Fields> tensors = stored.tables(file::Block::VT_TENSORS);
    const std::vector<Fields> shapes = stored.tables(file::Block::VT_SHAPES);
    block.values.reserve(tensors.size() + shapes.size());
    for (const Fields& tensor : tensors) block.values.push_back(read_tensor(tensor));
    for (const Fields& shape : shapes) block.values.push_back(read_shape(shape));
    return block;
  }

  static Operator read_operator(const Fields& stored) {
    const auto number = stored.number<uint32_t>(file::Operator::VT_OP);
    const Op op = op_numbered(number);
    base::expect_few_ports(stored.length(file::Operator::VT_INPUTS),
                           stored.length(file::Operator::VT_OUTPUTS));
    const bool has_own_table = stored.number<uint8_t>(file::Operator::VT_ATTRIBUTE_TAG) == number;
    const Fields table = stored.table(file::Operator::VT_ATTRIBUTE);
    const bool has_attributes = has_own_table && table.exists();
    if (op == Op::kCast && has_attributes && table.flag(slot_of(0)))
      reject_draft_feature("CAST's attribute input_unsigned");
    return {.op = op,
            .inputs = stored.texts(file::Operator::VT_INPUTS),
            .outputs = stored.texts(file::Operator::VT_OUTPUTS),
            .attributes = has_attributes ? read_attributes(op, table) : Attributes{},
            .location = stored.table(file::Operator::VT_LOCATION).text(file::Location::VT_TEXT),
            .lacks_attributes = !has_attributes && !attribute_layout(op).empty()};
  }

  static OldOperator read_old_operator(const Fields& stored) {
    const auto number = stored.number<uint32_t>(file::Operator::VT_OP);
    const auto tag = stored.number<uint8_t>(file::Operator::VT_ATTRIBUTE_TAG);
    const OldTags own = old_tags_of(number);
    const Fields table = stored.table(file::Operator::VT_ATTRIBUTE);
    return {number, tag, tag != 0 && (tag == own.early || tag == own.late) ? table : table.none(),
            stored.texts(file::Operator::VT_INPUTS), stored.texts(file::Operator::VT_OUTPUTS)};
  }

  Value read_tensor(const Fields& stored) {
    Value value{.name = stored.text(file::Tensor::VT_NAME),
                .shape = stored.numbers<int32_t>(file::Tensor::VT_SHAPE),
                .is_unranked = stored.flag(file::Tensor::VT_IS_UNRANKED),
                .is_variable = stored.flag(file::Tensor::VT_IS_VARIABLE),
                .variable_name = stored.text(file::Tensor::VT_VARIABLE_NAME)};
    naming(value, [&] {
      if (stored.number<uint32_t>(file::Tensor::VT_SCALE_TYPE) != 0)
        reject_draft_feature("block scaling");
      const auto number = stored.number<uint32_t>(file::Tensor::VT_TYPE);
      const std::optional<ElementType> type =
          (is_old() ? old_type_numbered : type_numbered)(number);
      if (!type) base::reject("no version of TOSA has a type {}; the file is damaged", number);
      value.type = *type;
      value.is_shape = number == (is_old() ? kOldShapeTypeNumber : kShapeTypeNumber);
      if (value.is_shape) value.shape = {length_of(element_count(value.shape).value_or(0))};
      value.data = elements(value, data_of(stored));
    });
    return value;
  }

  Value read_shape(const Fields& stored) {
    Value value{.name = stored.text(file::Shape::VT_NAME),
                .type = ElementType::kInt64,
                .shape = {length_of(stored.number<uint32_t>(file::Shape::VT_LENGTH))},
                .is_shape = true};
    naming(value, [&] { value.data = elements(value, stored.bytes(file::Shape::VT_DATA)); });
    return value;
  }

  /// As base::within, without the cost of a message for each value that is sound.
  template <typename Body>
  static void naming(const Value& value, Body body) {
    try {
      body();
    } catch (const Error& error) {
      base::reject("tensor '{}': {}", base::printable(value.name), error.what());
    }
  }

  base::ByteView data_of(const Fields& tensor) const {
    const auto offset = tensor.number<uint64_t>(file::Tensor::VT_OFFSET);
    if (offset <= 1) return tensor.bytes(file::Tensor::VT_DATA);
    const auto size = tensor.number<uint64_t>(file::Tensor::VT_SIZE);
    if (!base::fits(offset, size, file_.bytes().size())) {
      base::reject("its {} bytes at offset {} lie outside the {} of the file, which is truncated",
                   size, offset, file_.bytes().size());
    }
    return file_.bytes().view().subspan(offset, size);
  }

  base::SharedBytes elements(const Value& value, base::ByteView stored) {
    const std::optional<uint64_t> count = element_count(value.shape);
    if (stored.empty() || !count) return {};
    const ElementType type = stored_type(value, stored, *count);
    const uint64_t size = packed_size(type, *count);
    if (size > stored.size()) {
      base::reject("its shape needs {} bytes but it holds {}; the file is damaged", size,
                   stored.size());
    }
    stored = stored.first(size);
    if (type == ElementType::kBool) file_.charge(size);
    if (type == value.type && is_usable_in_place(type, stored)) return file_.bytes().share(stored);
    file_.charge(*count * size_of(value.type));
    return base::SharedBytes(type == ElementType::kFloat32
                                 ? narrow_floats(value.type, stored, *count)
                                 : unpack(type, stored, *count));
  }

  ElementType stored_type(const Value& value, base::ByteView stored, uint64_t count) const {
    // Shapes had six bytes for each value in 0.80 and the first drafts of 0.90.
    if (value.is_shape && (layout_ == Layout::k080 ||
                           (layout_ == Layout::k090 && stored.size() < count * sizeof(int64_t)))) {
      return ElementType::kInt48;
    }
    return is_stored_as_float32(layout_, value.type, stored, count) ? ElementType::kFloat32
                                                                    : value.type;
  }

  FlatFile file_;
  Layout layout_ = Layout::kFinal;
  size_t operators_ = 0;
  size_t values_ = 0;
};

}  // namespace

bool is_tosa(base::ByteView bytes) {
  return bytes.size() >= 8 && file::GraphBufferHasIdentifier(bytes.data());
}

Module read_module(const base::SharedBytes& file) {
  if (!is_tosa(file.view())) base::reject("this is not a TOSA file of version 0.80 or later");
  return Reader(file).run();
}

}  // namespace npuforge::tosa
