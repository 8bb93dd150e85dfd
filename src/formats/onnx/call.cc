#include "formats/onnx/call.h"

#include <algorithm>
#include <map>

namespace npuforge::onnx {

Value Call::input(size_t index) const {
  if (!has_input(index)) base::reject("its input {} is missing", index);
  if (inputs[index]->members) base::reject("its input {} is a sequence", index);
  return *inputs[index];
}

std::optional<Value> Call::optional_input(size_t index) const {
  return has_input(index) ? std::optional(input(index)) : std::nullopt;
}

std::vector<Value> Call::all_inputs() const {
  std::vector<Value> values{input()};
  for (size_t i = 1; i < inputs.size(); ++i) values.push_back(input(i));
  return values;
}

void Call::give(size_t output, Value value) {
  if (further_outputs.size() <= output) further_outputs.resize(output + 1);
  further_outputs[output] = std::move(value);
}

const Attribute* Call::find(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> otherwise) const {
  // A writer may leave out the value of a number that is zero.
  if (const Attribute* found = find(name)) return found->integers.empty() ? 0 : found->integers[0];
  if (!otherwise) base::reject("its attribute '{}' is missing", name);
  return *otherwise;
}

bool Call::flag(std::string_view name, bool otherwise) const {
  return integer(name, otherwise) != 0;
}

double Call::real(std::string_view name, double otherwise) const {
  if (const Attribute* found = find(name)) return found->reals.empty() ? 0 : found->reals[0];
  return otherwise;
}

std::string_view Call::text(std::string_view name, std::string_view otherwise) const {
  const Attribute* found = find(name);
  return found && !found->text.empty() ? found->text : otherwise;
}

std::string_view Call::choice(std::string_view name,
                              std::initializer_list<std::string_view> choices) const {
  const std::string_view chosen = text(name, *choices.begin());
  if (std::ranges::count(choices, chosen) == 0)
    base::reject("its {} '{}' is not supported", name, printable_name(chosen));
  return chosen;
}

std::vector<int32_t> Call::integers(std::string_view name) const {
  const Attribute* found = find(name);
  return found ? bounded(found->integers) : std::vector<int32_t>();
}

std::vector<int32_t> Call::integers(std::string_view name, size_t input_index) const {
  return has_input(input_index) ? bounded(integers_in(input(input_index))) : integers(name);
}

Reader find_reader(std::string_view type) {
  static const auto table = [] {
    std::map<std::string_view, Reader> all;
    for (const auto group :
         {attention_readers, einsum_readers, elementwise_readers, index_readers, integer_readers,
          layer_readers, movement_readers, pool_readers, quantization_readers, reduction_readers,
          resize_readers, shape_readers}) {
      for (const auto& [name, read] : group()) all[name] = read;
    }
    return all;
  }();
  const auto found = table.find(type);
  return found == table.end() ? nullptr : found->second;
}

}  // namespace npuforge::onnx
