#include "llm/chat_template/operators.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "base/error.h"
#include "llm/chat_template/methods.h"
#include "llm/chat_template/printer.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm::jinja {
namespace {

Value apply_to_floats(std::string_view symbol, double left, double right) {
  if (symbol == "+") return Value::real(left + right);
  if (symbol == "-") return Value::real(left - right);
  if (symbol == "*") return Value::real(left * right);
  if (symbol == "**") return Value::real(std::pow(left, right));
  if (right == 0) base::reject("division by zero");
  if (symbol == "/") return Value::real(left / right);
  // fmod takes a step for each bit between the two exponents.
  spend_steps(DBL_MAX_EXP / 8);
  double remainder = std::fmod(left, right);
  if (remainder != 0 && (remainder < 0) != (right < 0)) remainder += right;
  return Value::real(symbol == "%" ? remainder : std::round((left - remainder) / right));
}

Value apply_to_integers(std::string_view symbol, int64_t left, int64_t right) {
  int64_t result = 1;
  bool overflows = false;
  if (symbol == "+") {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (symbol == "-") {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else if (symbol == "*") {
    overflows = __builtin_mul_overflow(left, right, &result);
  } else if (symbol == "**") {
    for (; right > 0 && !overflows; --right) {
      spend_steps(1);
      overflows = __builtin_mul_overflow(result, left, &result);
    }
  } else if (right == 0) {
    base::reject("division by zero");
  } else if (left == INT64_MIN && right == -1) {
    overflows = true;
  } else {
    // Python rounds quotients down.
    const bool adjusts = left % right != 0 && (left < 0) != (right < 0);
    result =
        symbol == "%" ? left % right + (adjusts ? right : 0) : left / right - (adjusts ? 1 : 0);
  }
  if (overflows) base::reject("an integer exceeds 64 bits");
  return Value::integer(result);
}

Value repeat(const Value& sequence, int64_t count) {
  Text text;
  List items;
  for (; count > 0; --count) {
    spend_steps(1);
    if (sequence.is_string()) {
      text.append(sequence.text());
    } else {
      items.insert(items.end(), sequence.items().begin(), sequence.items().end());
    }
  }
  return sequence.is_string() ? Value(std::move(text)) : Value(std::move(items), sequence.kind());
}

Text format_with_percent(const Text& format, const List& values) {
  Text result;
  size_t done = 0;
  size_t used = 0;
  for (size_t at; (at = find_text(format.view(), "%", done)) != kNowhere; done = at + 2) {
    result.append(format, done, at);
    const std::string_view field = format.view().substr(at, 2);
    if (field == "%%") {
      result.append(format, at, at + 1);
      continue;
    }
    if (field != "%s" && field != "%d") base::reject("only the formats %s and %d are supported");
    if (used == values.size()) base::reject("a format has too few values");
    const Value& value = values[used++];
    print(result, field == "%d" ? Value::integer(value.as_integer()) : value);
  }
  if (used != values.size()) base::reject("a format has too many values");
  result.append(format, done);
  return result;
}

bool contains(const Value& container, const Value& item) {
  if (container.is_string()) {
    return find_text(container.text().view(), item.as_text().view()) != kNowhere;
  }
  for (const Value& element : elements_of(container)) {
    if (equal(element, item)) return true;
  }
  return false;
}

Value loop_attribute(const Value& loop, std::string_view name) {
  const int64_t index = loop.number();
  const int64_t length = length_of(loop);
  if (name == "index") return Value::integer(index + 1);
  if (name == "index0") return Value::integer(index);
  if (name == "revindex") return Value::integer(length - index);
  if (name == "revindex0") return Value::integer(length - index - 1);
  if (name == "first") return Value::boolean(index == 0);
  if (name == "last") return Value::boolean(index == length - 1);
  if (name == "length") return Value::integer(length);
  if (name == "previtem" && index > 0) return loop.items()[index - 1];
  if (name == "nextitem" && index < length - 1) return loop.items()[index + 1];
  return Value::undefined(name);
}

/// The characters from `begin` up to `end`.
Text characters_between(const Text& text, int64_t begin, int64_t end) {
  size_t first = 0;
  for (int64_t index = 0; index < begin; ++index) first = next_character(text.view(), first);
  size_t last = first;
  for (int64_t index = begin; index < end; ++index) last = next_character(text.view(), last);
  return text.slice(first, last);
}

}  // namespace

Value apply_operator(std::string_view symbol, const Value& left, const Value& right) {
  if (symbol == "~" || (symbol == "+" && left.is_string() && right.is_string())) {
    Text text = to_text(left);
    print(text, right);
    return text;
  }
  if (left.is_number() && right.is_number()) {
    const bool stays_whole = left.is_integral() && right.is_integral() && symbol != "/" &&
                             (symbol != "**" || right.number() >= 0);
    return stays_whole ? apply_to_integers(symbol, left.number(), right.number())
                       : apply_to_floats(symbol, left.as_real(), right.as_real());
  }
  if (symbol == "+" && left.is_list() && left.kind() == right.kind()) {
    List items = left.items();
    items.insert(items.end(), right.items().begin(), right.items().end());
    return {std::move(items), left.kind()};
  }
  if (symbol == "*") {
    const Value& count = left.is_integral() ? left : right;
    const Value& sequence = left.is_integral() ? right : left;
    if (count.is_integral() && (sequence.is_string() || sequence.is_list())) {
      return repeat(sequence, count.number());
    }
  }
  if (symbol == "%" && left.is_string()) {
    return format_with_percent(left.text(), right.is(Kind::kTuple) ? right.items() : List{right});
  }
  base::reject("cannot apply {} to {} and {}", symbol, left.describe(), right.describe());
}

bool compare(std::string_view relation, const Value& left, const Value& right) {
  if (relation == "==") return equal(left, right);
  if (relation == "!=") return !equal(left, right);
  if (relation.ends_with("in")) return contains(right, left) == (relation == "in");
  return (relation[0] == '<' ? less(left, right) : less(right, left)) ||
         (relation.ends_with('=') && equal(left, right));
}

Value get_attribute(const Value& object, std::string_view name) {
  if (!object.is_defined()) {
    base::reject("cannot read `{}` of {}", base::printable(name), object.describe());
  }
  if (has_method(object, name)) return {List{object, Value::string(name)}, Kind::kMethod};
  if (object.is(Kind::kLoop)) return loop_attribute(object, name);
  const Value* item = object.find(name);
  return item != nullptr ? *item : Value::undefined(name);
}

Value get_item(const Value& object, const Value& key) {
  if (const Value* item = object.find(key)) return *item;
  if (key.is_string()) return get_attribute(object, key.text().view());
  if (!object.is_defined()) base::reject("cannot read an item of {}", object.describe());
  if (!key.is_integral() || !(object.is_list() || object.is_string())) return {};

  const int64_t length = length_of(object);
  const int64_t index = key.number() + (key.number() < 0 ? length : 0);
  if (index < 0 || index >= length) return Value::undefined(fmt::format("[{}]", key.number()));
  if (object.is_list()) return object.items()[index];
  return characters_between(object.text(), index, index + 1);
}

Value get_slice(const Value& object, const Value& start, const Value& stop, const Value& step) {
  if (!object.is_list() && !object.is_string()) base::reject("cannot slice {}", object.describe());
  const int64_t length = length_of(object);
  const int64_t stride =
      step.is(Kind::kNone) ? 1 : std::clamp(step.as_integer(), -length - 1, length + 1);
  if (stride == 0) base::reject("a slice has the step 0");
  const int64_t lowest = stride > 0 ? 0 : -1;
  const int64_t highest = lowest + length;
  const auto position = [&](const Value& bound, int64_t otherwise) {
    if (bound.is(Kind::kNone)) return otherwise;
    const int64_t index = bound.as_integer();
    return std::clamp(index < 0 ? index + length : index, lowest, highest);
  };
  const int64_t begin = position(start, stride > 0 ? lowest : highest);
  const int64_t end = position(stop, stride > 0 ? highest : lowest);
  if (object.is_string() && stride == 1) return characters_between(object.text(), begin, end);

  const Value elements = object.is_list() ? object : Value(elements_of(object));
  List items;
  for (int64_t index = begin; stride > 0 ? index < end : index > end; index += stride) {
    items.push_back(elements.items()[index]);
  }
  if (object.is_string()) return join(items, {});
  return {std::move(items), object.kind()};
}

}  // namespace npuforge::llm::jinja
