#include "ir/attributes.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "base/error.h"

namespace npuforge::ir {
namespace {

using Values = std::vector<int64_t>;
using Rescales = std::vector<numeric::Rescale>;

template <typename T>
concept Enumeration = std::is_enum_v<T>;

Values encode(int32_t value) { return {value}; }
Values encode(Enumeration auto value) { return {static_cast<int64_t>(value)}; }
Values encode(float value) { return {std::bit_cast<int32_t>(value)}; }
Values encode(std::span<const int32_t> values) { return {values.begin(), values.end()}; }
Values encode(const std::string& text) {
  const base::ByteView bytes = base::bytes_of(text);
  return {bytes.begin(), bytes.end()};
}
Values encode(const Rescales& rescales) {
  Values values;
  for (const auto& [multiplier, shift, rounding] : rescales) {
    values.insert(values.end(), {multiplier, shift, static_cast<int64_t>(rounding)});
  }
  return values;
}

template <typename T>
T narrow(int64_t value) {
  if (!std::in_range<T>(value)) base::reject("{} is out of range", value);
  return static_cast<T>(value);
}

void decode(const Values& values, std::span<int32_t> field) {
  if (values.size() != field.size()) {
    base::reject("has {} values, not {}", values.size(), field.size());
  }
  std::ranges::transform(values, field.begin(), narrow<int32_t>);
}
int32_t single(const Values& values) {
  int32_t value = 0;
  decode(values, {&value, 1});
  return value;
}
void decode(const Values& values, int32_t& field) { field = single(values); }
void decode(const Values& values, bool& field) { field = single(values) != 0; }
template <Enumeration T>
void decode(const Values& values, T& field) {
  field = static_cast<T>(narrow<uint8_t>(single(values)));
}
void decode(const Values& values, float& field) { field = std::bit_cast<float>(single(values)); }
void decode(const Values& values, std::vector<int32_t>& field) {
  field.resize(values.size());
  decode(values, std::span(field));
}
void decode(const Values& values, std::string& field) {
  field.resize(values.size());
  std::ranges::transform(values, field.begin(), narrow<uint8_t>);
}
void decode(const Values& values, Rescales& field) {
  if (values.size() % 3 != 0) base::reject("has {} values, not triples", values.size());
  field.clear();
  for (size_t i = 0; i < values.size(); i += 3) {
    field.push_back({values[i], narrow<int32_t>(values[i + 1]),
                     static_cast<numeric::Rounding>(narrow<uint8_t>(values[i + 2]))});
  }
}

std::string show(int32_t value) { return std::to_string(value); }
std::string show(Enumeration auto value) { return show(static_cast<int32_t>(value)); }
std::string show(float value) { return fmt::format("{}", value); }
std::string show(std::span<const int32_t> values) {
  return to_string(Shape(values.begin(), values.end()));
}
std::string show(const std::string& text) { return base::printable(text); }
std::string show(const Rescales& rescales) {
  // One that its operator ignores has not been verified.
  if (rescales.size() != 1 || !rescales[0].is_valid()) return fmt::format("({})", rescales.size());
  return fmt::format("{:.6g}", rescales[0].factor());
}

template <size_t... Index>
std::optional<Operation> operation_named(std::string_view name,
                                         std::index_sequence<Index...> /*kinds*/) {
  for (const Operation& operation : {Operation(std::in_place_index<Index>)...}) {
    if (name_of(operation) == name) return operation;
  }
  for (const FunctionTraits& traits : functions()) {
    if (traits.name == name) return Elementwise{traits.function};
  }
  return std::nullopt;
}

void visit_attributes(Operation& operation, auto visitor) {
  std::visit([&](auto& kind) { kind.attributes(visitor); }, operation);
}

}  // namespace

std::vector<Attribute> attributes_of(Operation operation) {
  std::vector<Attribute> attributes;
  visit_attributes(operation, [&](const char* name, const auto& field) {
    attributes.push_back({name, encode(field)});
  });
  return attributes;
}

Operation make_operation(std::string_view name, std::span<const Attribute> attributes) {
  std::optional<Operation> operation =
      operation_named(name, std::make_index_sequence<std::variant_size_v<Operation>>());
  if (!operation) base::reject("there is no operation called {}", base::printable(name));
  for (const Attribute& attribute : attributes) {
    base::within(fmt::format("attribute {} of {}", base::printable(attribute.name), name), [&] {
      bool known = false;
      visit_attributes(*operation, [&](const char* field_name, auto& field) {
        if (attribute.name != field_name) return;
        decode(attribute.values, field);
        known = true;
      });
      if (!known) base::reject("there is no such attribute");
    });
  }
  return *std::move(operation);
}

std::string format_attributes(Operation operation) {
  std::string text;
  visit_attributes(operation, [&](const char* name, const auto& field) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, show(field));
  });
  return text;
}

}  // namespace npuforge::ir
