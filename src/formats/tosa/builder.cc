#include "formats/tosa/builder.h"

#include <fmt/core.h>

#include "numeric/values.h"

namespace npuforge::tosa {
namespace {

constexpr size_t kSmallConstantBytes = 64;

base::SharedBytes encode(ElementType type, std::span<const int64_t> values) {
  std::vector<uint8_t> bytes(values.size() * size_of(type));
  numeric::store_values(type, values.data(), values.size(), bytes.data());
  return base::SharedBytes(std::move(bytes));
}

}  // namespace

std::vector<uint8_t> element_of(ElementType type, double value) {
  std::vector<uint8_t> element(size_of(type));
  numeric::store_values(type, &value, 1, element.data());
  return element;
}

Names::Names(const Module& module) {
  for (const Region& region : module.regions) {
    for (const Block& block : region.blocks) {
      for (const Value& value : block.values) taken_.insert(value.name);
    }
  }
}

std::string Names::fresh(std::string_view wanted) {
  std::string name(wanted);
  while (!taken_.insert(name).second) name = fmt::format("{}_{}", wanted, next_number_++);
  return name;
}

Value Builder::constant(ElementType type, Dimensions shape, base::SharedBytes data) {
  return add_constant({.type = type, .shape = std::move(shape), .data = std::move(data)});
}

Value Builder::integers(ElementType type, Dimensions shape, std::span<const int64_t> values) {
  return constant(type, std::move(shape), encode(type, values));
}

Value Builder::list(ElementType type, std::span<const int64_t> values) {
  return integers(type, {static_cast<int32_t>(values.size())}, values);
}

Value Builder::scalar(ElementType type, double value, size_t rank) {
  return constant(type, Dimensions(rank, 1), base::SharedBytes(element_of(type, value)));
}

Value Builder::shape(std::span<const int64_t> values) {
  return add_constant({.type = ElementType::kInt64,
                       .shape = {static_cast<int32_t>(values.size())},
                       .data = encode(ElementType::kInt64, values),
                       .is_shape = true});
}

Value Builder::shape(std::span<const int32_t> values) {
  return shape(std::vector<int64_t>(values.begin(), values.end()));
}

Value Builder::apply(Op op, const std::vector<Value>& inputs, ElementType type, Dimensions shape,
                     Attributes attributes) {
  Value result{.name = names_.fresh(name_of(op)), .type = type, .shape = std::move(shape)};
  Operator& added = block_.operators.emplace_back(
      Operator{.op = op, .outputs = {result.name}, .attributes = std::move(attributes)});
  for (const Value& input : inputs) added.inputs.push_back(input.name);
  return block_.values.emplace_back(std::move(result));
}

Value Builder::reshape(const Value& value, const Dimensions& shape) {
  if (value.shape == shape) return value;
  return apply(Op::kReshape, {value, this->shape(shape)}, value.type, shape);
}

Value Builder::cast(const Value& value, ElementType type) {
  return apply(Op::kCast, {value}, type, value.shape);
}

Value Builder::add_constant(Value value) {
  std::string key;
  if (value.data.size() <= kSmallConstantBytes) {
    key = fmt::format("{} {} {}{}", name_of(value.type), value.shape.size(),
                      base::text_of(base::bytes_of(value.shape)), base::text_of(value.data.view()));
    if (const auto known = small_constants_.find(key); known != small_constants_.end())
      return known->second;
  }
  const Op op = value.is_shape ? Op::kConstShape : Op::kConst;
  value.name = names_.fresh(name_of(op));
  block_.operators.push_back({.op = op, .outputs = {value.name}});
  if (!key.empty()) small_constants_.emplace(std::move(key), value);
  return block_.values.emplace_back(std::move(value));
}

}  // namespace npuforge::tosa
