#include "formats/tosa/reader.h"

#include <algorithm>
#include <limits>

#include "base/arithmetic.h"
#include "base/error.h"
#include "formats/tosa/attribute_layout.h"
#include "formats/tosa/fields.h"
#include "formats/tosa/names.h"
#include "formats/tosa/packing.h"
#include "tosa_generated.h"

namespace npuforge::tosa {
namespace {

class Reader {
 public:
  explicit Reader(const base::SharedBytes& bytes) : file_(bytes) {}

  Module run() {
    const Fields graph = file_.root();
    const Fields version = graph.table(file::Graph::VT_VERSION);
    const auto major = version.number<int32_t>(file::Version::VT_MAJOR_NUMBER, -1);
    Module module;
    module.version = fmt::format("{}.{}.{}{}", major,
                                 version.number<int32_t>(file::Version::VT_MINOR_NUMBER, -1),
                                 version.number<int32_t>(file::Version::VT_PATCH_NUMBER, -1),
                                 version.flag(file::Version::VT_IS_DRAFT, true) ? " draft" : "");
    if (major != 1) base::reject("this is TOSA {}; export the model for 1.0", module.version);
    for (const Fields& stored : graph.tables(file::Graph::VT_REGIONS)) {
      Region& region = module.regions.emplace_back(Region{stored.text(file::Region::VT_NAME)});
      for (const Fields& block : stored.tables(file::Region::VT_BLOCKS))
        region.blocks.push_back(read_block(block));
    }
    const auto features = graph.table(file::Graph::VT_COMPATIBILITY)
                              .number<uint64_t>(file::Compatibility::VT_FEATURES);
    if (features != 0) reject_draft_feature(fmt::format("the feature set {:#x}", features));
    return module;
  }

 private:
  Block read_block(const Fields& stored) {
    Block block{.name = stored.text(file::Block::VT_NAME),
                .inputs = stored.texts(file::Block::VT_INPUTS),
                .outputs = stored.texts(file::Block::VT_OUTPUTS)};
    const std::vector<Fields> operators = stored.tables(file::Block::VT_OPERATORS);
    block.operators.reserve(operators.size());
    for (const Fields& op : operators) block.operators.push_back(read_operator(op));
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
      const std::optional<ElementType> type = type_numbered(number);
      if (!type) base::reject("no version of TOSA has a type {}; the file is damaged", number);
      value.type = *type;
      value.is_shape = number == kShapeTypeNumber;
      value.data = elements(value, data_of(stored));
    });
    return value;
  }

  Value read_shape(const Fields& stored) {
    const uint32_t length = std::min<uint32_t>(stored.number<uint32_t>(file::Shape::VT_LENGTH),
                                               std::numeric_limits<int32_t>::max());
    Value value{.name = stored.text(file::Shape::VT_NAME),
                .type = ElementType::kInt64,
                .shape = {static_cast<int32_t>(length)},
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
    const uint64_t size = packed_size(value.type, *count);
    if (size > stored.size()) {
      base::reject("its shape needs {} bytes but it holds {}; the file is damaged", size,
                   stored.size());
    }
    stored = stored.first(size);
    if (value.type == ElementType::kBool) file_.charge(size);
    if (is_usable_in_place(value.type, stored)) return file_.bytes().share(stored);
    file_.charge(*count * size_of(value.type));
    return base::SharedBytes(unpack(value.type, stored, *count));
  }

  FlatFile file_;
};

}  // namespace

bool is_tosa(base::ByteView bytes) {
  return bytes.size() >= 8 && file::GraphBufferHasIdentifier(bytes.data());
}

Module read_module(const base::SharedBytes& file) {
  if (!is_tosa(file.view()))
    base::reject("this is not a TOSA file, or one older than 0.50, which had no identifier");
  return Reader(file).run();
}

}  // namespace npuforge::tosa
