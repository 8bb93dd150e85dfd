#include <algorithm>

#include "formats/tosa/attribute_layout.h"
#include "formats/tosa/packing.h"
#include "formats/tosa/reader.h"
#include "formats/tosa/writer.h"
#include "formats/tosa_import/importer.h"
#include "fuzz/fuzzing.h"
#include "fuzz/models/exercise.h"
#include "numeric/element_type.h"

namespace npuforge::fuzz {
namespace {

void mutate(tosa::Operator& op, Choices& choices) {
  const auto change = [&]<typename T>(T& field) {
    if constexpr (std::is_scalar_v<T>) {
      field = static_cast<T>(choices.integer(static_cast<int64_t>(field)));
    } else if constexpr (std::is_same_v<T, std::optional<ElementType>>) {
      field = choices.one_of(numeric::element_types()).type;
    } else if (!field.empty()) {
      auto& item = choices.one_of(field);
      item = static_cast<T::value_type>(choices.integer(static_cast<uint32_t>(item)));
    }
  };
  const std::span<const tosa::AttributeField> fields = tosa::attribute_layout(op.op);
  if (fields.empty() || choices.one_in(4)) {
    op.op = static_cast<tosa::Op>(1 + choices.below(static_cast<size_t>(tosa::Op::kConstShape)));
  } else {
    std::visit([&](auto member) { change(op.attributes.*member); }, choices.one_of(fields));
  }
}

/// Every result declares its type and shape, so these change wherever they stand.
void mutate(tosa::Block& block, Choices& choices) {
  constexpr uint64_t kMostElements = 1024;
  if (block.operators.empty() || block.values.empty()) return;
  tosa::Operator& op = choices.one_of(block.operators);
  const tosa::Value model = choices.one_of(block.values);
  if (choices.one_in(4)) return mutate(op, choices);
  if (choices.one_in(4)) {
    (op.inputs.empty() ? block.outputs.emplace_back() : choices.one_of(op.inputs)) = model.name;
    return;
  }
  const bool retypes = model.shape.empty() || choices.one_in(3);
  const ElementType type = choices.one_of(numeric::element_types()).type;
  const int32_t old_size = retypes ? 0 : choices.one_of(model.shape);
  const auto size = static_cast<int32_t>(choices.integer(old_size));
  for (tosa::Value& value : block.values) {
    if (value.is_shape) continue;
    if (retypes && value.type == model.type) value.type = type;
    if (!retypes) std::ranges::replace(value.shape, old_size, size);
    if (value.data.empty()) continue;
    const uint64_t count = tosa::element_count(value.shape).value_or(0);
    std::vector<uint8_t> bytes = base::values_of<uint8_t>(value.data.view());
    bytes.resize(count <= kMostElements ? count * size_of(value.type) : 0, bytes.back());
    value.data = base::SharedBytes(std::move(bytes));
  }
}

}  // namespace

void try_input(const base::SharedBytes& input) {
  Choices choices(input.view());
  if (choices.one_in(8)) {
    tosa::write_module(tosa::read_module(input));
  } else if (choices.one_in(6)) {
    // As tosa_reference_model's modes read it.
    const tosa::ImportOptions options{
        tosa::kLevel8k, choices.one_in(2) ? tosa::Evaluation::kPrecise : tosa::Evaluation::kBounds};
    tosa::Import imported = tosa::import_module(tosa::read_module(input), options);
    exercise(Model("", std::make_shared<ir::Graph>(std::move(imported.graph))).compile(), choices);
  } else {
    exercise(Model::parse(input.view(), "model.tosa"), choices);
  }
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          uint32_t seed) {
  Choices choices(seed);
  const auto mutate_module = [&] {
    tosa::Module module = tosa::read_module(base::SharedBytes::copy_of({data, size}));
    if (module.regions.empty()) return;
    for (tosa::Block& block : choices.one_of(module.regions).blocks) mutate(block, choices);
    size = replace_by(tosa::write_module(std::move(module)), {data, capacity}, size);
  };
  if (choices.one_in(3) && accepts(mutate_module)) return size;
  return mutate_words({data, capacity}, size, choices);
}

}  // namespace npuforge::fuzz
