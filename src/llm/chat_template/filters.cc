#include "llm/chat_template/filters.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/error.h"
#include "llm/chat_template/methods.h"
#include "llm/chat_template/operators.h"
#include "llm/chat_template/printer.h"

namespace npuforge::llm::jinja {
namespace {

using Self = const Value&;
using Args = const Arguments&;

/// Follows a path such as "function.name" or "0"; without one the item is the answer.
Value follow(Value item, const Value& path) {
  if (path.is_absent()) return item;
  if (!path.is_string()) return get_item(item, path);
  const Value parts = call_method(path, "split", {{Value::string(".")}});
  for (const Value& part : parts.items()) {
    const std::string_view name = part.text().view();
    int64_t index = 0;
    const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), index);
    const bool is_index = error == std::errc() && end == name.data() + name.size();
    item = get_item(item, is_index ? Value::integer(index) : part);
  }
  return item;
}

Value key_of(const Value& item, const Value& path, const Value& case_sensitive) {
  Value key = follow(item, path);
  if (!key.is_string() || case_sensitive.is_true()) return key;
  return change_case(key.text(), Case::kLower);
}

List sorted(List items, const Value& path, const Value& case_sensitive, bool reverse) {
  for (Value& item : items) item = List{key_of(item, path, case_sensitive), item};
  sort_by_first(items, reverse);
  for (Value& item : items) item = Value(item.items()[1]);
  return items;
}

/// The arguments after the first `count`.
Arguments rest_of(Args arguments, size_t count) {
  return {List(arguments.positional.begin() + static_cast<ptrdiff_t>(count),
               arguments.positional.end()),
          arguments.keywords};
}

/// `map` is the one filter that calls filters, itself among them.
Value map_filter(Self self, Args arguments) {
  thread_local int depth = 0;
  const Level level(depth, kMaxNesting);
  List items = self.is_true() ? elements_of(self) : List();
  for (Value& item : items) {
    if (!arguments.positional.empty()) {
      item = apply_filter(arguments.positional[0].as_text().view(), item, rest_of(arguments, 1));
      continue;
    }
    const List given = arguments.bind({"attribute", "default"});
    item = follow(item, given[0]);
    if (!item.is_defined() && !given[1].is_absent()) item = given[1];
  }
  return {std::move(items), Kind::kGenerator};
}

Value select(Self self, Args arguments, bool by_attribute, bool wanted) {
  const List& given = arguments.positional;
  const size_t test_at = by_attribute ? 1 : 0;
  if (given.size() < test_at) base::reject("the attribute is missing");
  List chosen;
  for (const Value& item : self.is_true() ? elements_of(self) : List()) {
    const Value subject = by_attribute ? follow(item, given[0]) : item;
    const bool passes =
        given.size() == test_at
            ? subject.is_true()
            : apply_test(given[test_at].as_text().view(), subject, rest_of(arguments, test_at + 1));
    if (passes == wanted) chosen.push_back(item);
  }
  return {std::move(chosen), Kind::kGenerator};
}

Value extreme(Self self, Args arguments, bool largest) {
  const List given = arguments.bind({"case_sensitive", "attribute"});
  return get_item(sorted(elements_of(self), given[1], given[0], largest), Value::integer(0));
}

Value unique_filter(Self self, Args arguments) {
  const List given = arguments.bind({"case_sensitive", "attribute"});
  List seen;
  List items;
  for (const Value& item : elements_of(self)) {
    set_entry(seen, key_of(item, given[1], given[0]), {});
    if (seen.size() > 2 * items.size()) items.push_back(item);
  }
  return {std::move(items), Kind::kGenerator};
}

Value sort_filter(Self self, Args arguments) {
  const List given = arguments.bind({"reverse", "case_sensitive", "attribute"});
  return sorted(elements_of(self), given[2], given[1], given[0].is_true());
}

Value dictsort_filter(Self self, Args arguments) {
  const List given = arguments.bind({"case_sensitive", "by", "reverse"});
  const Value position = Value::integer(equal(given[1], Value::string("value")) ? 1 : 0);
  return sorted(entries_of(self), position, given[0], given[2].is_true());
}

Value join_filter(Self self, Args arguments) {
  const List given = arguments.bind({"d", "attribute"});
  List items = elements_of(self);
  for (Value& item : items) item = follow(item, given[1]);
  return join(items, to_text(given[0]));
}

Value sum_filter(Self self, Args arguments) {
  const List given = arguments.bind({"attribute", "start"});
  Value sum = given[1].is_defined() ? given[1] : Value::integer(0);
  for (const Value& item : elements_of(self))
    sum = apply_operator("+", sum, follow(item, given[0]));
  return sum;
}

Value reverse_filter(Self self, Args) {
  List items = elements_of(self);
  std::reverse(items.begin(), items.end());
  if (self.is_string()) return join(items, {});
  return {std::move(items), Kind::kGenerator};
}

Value default_filter(Self self, Args arguments) {
  const List given = arguments.bind({"default_value", "boolean"});
  if (given[1].is_true() ? self.is_true() : self.is_defined()) return self;
  return arguments.positional.empty() && !given[0].is_defined() ? Value::string("") : given[0];
}

/// A string itself, or that many spaces.
Text indentation(const Value& width) {
  return width.is_string() ? width.text()
                           : apply_operator("*", Value::string(" "), width).as_text();
}

Value indent_filter(Self self, Args arguments) {
  const List given = arguments.bind({"width", "first", "blank"});
  const Text indent = indentation(given[0].is_defined() ? given[0] : Value::integer(4));
  const List lines = split_lines(Text(self.as_text()).append("\n"));
  Text text;
  for (const Value& line : lines) {
    const bool is_first = &line == lines.data();
    if (!is_first) text.append("\n");
    if (is_first ? given[1].is_true() : line.is_true() || given[2].is_true()) text.append(indent);
    text.append(line.text());
  }
  return text;
}

Value tojson_filter(Self self, Args arguments) {
  const List given = arguments.bind({"ensure_ascii", "indent", "separators", "sort_keys"});
  JsonStyle style{.ensure_ascii = given[0].is_true(), .sort_keys = given[3].is_true()};
  if (!given[1].is_absent()) {
    style.indent = indentation(given[1]);
    style.item_separator = Text(",");
  }
  if (!given[2].is_absent()) {
    style.item_separator = get_item(given[2], Value::integer(0)).as_text();
    style.key_separator = get_item(given[2], Value::integer(1)).as_text();
  }
  return to_json(self, style);
}

Value escape_filter(Self self, Args) {
  static constexpr std::string_view kEntities[][2] = {
      {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {"\"", "&#34;"}};
  Text text = to_text(self);
  for (const auto& entity : kEntities) text = replace(text, entity[0], Text(entity[1]), -1);
  return text;
}

template <typename Number>
std::optional<Number> parse_number(const Value& value) {
  if (!value.is_string()) return std::nullopt;
  const Text text = strip(value.text(), nullptr, true, true);
  const std::string_view digits = text.view().substr(text.view().starts_with('+') ? 1 : 0);
  Number number{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return number;
}

std::optional<double> to_real(const Value& value) {
  return value.is_number() || !value.is_defined() ? value.as_real() : parse_number<double>(value);
}

Value float_filter(Self self, Args arguments) {
  const Value otherwise = arguments.bind({"default"})[0];
  if (const auto real = to_real(self)) return Value::real(*real);
  return otherwise.is_defined() ? otherwise : Value::real(0);
}

Value int_filter(Self self, Args arguments) {
  const Value otherwise = arguments.bind({"default"})[0];
  if (self.is_integral()) return Value::integer(self.number());
  if (const auto integer = parse_number<int64_t>(self)) return Value::integer(*integer);
  if (const auto real = to_real(self); real && std::isfinite(*real)) {
    if (std::abs(*real) >= 0x1p63) base::reject("an integer exceeds 64 bits");
    return Value::integer(static_cast<int64_t>(*real));
  }
  return otherwise.is_defined() ? otherwise : Value::integer(0);
}

Value round_filter(Self self, Args arguments) {
  const Value precision = arguments.bind({"precision"})[0];
  const int64_t digits = precision.is_defined() ? precision.as_integer() : 0;
  if (digits < 0 || digits > 30) base::reject("the precision is outside 0 to 30");
  if (self.is_integral()) return self;
  return float_filter(Value::string(fmt::format("{:.{}f}", self.as_real(), digits)), {});
}

Value length_filter(Self self, Args) { return Value::integer(length_of(self)); }
Value string_filter(Self self, Args) { return to_text(self); }

Value end_item(Self self, int64_t index) {
  return get_item(self.is_list() || self.is_string() ? self : Value(elements_of(self)),
                  Value::integer(index));
}

struct Filter {
  std::string_view name;
  Value (*apply)(Self, Args);
};

constexpr Filter kFilters[] = {
    {"abs",
     [](Self self, Args) {
       return apply_operator("*", self, Value::integer(self.as_real() < 0 ? -1 : 1));
     }},
    {"capitalize", [](Self self, Args) { return call_method(to_text(self), "capitalize", {}); }},
    {"count", length_filter},
    {"d", default_filter},
    {"default", default_filter},
    {"dictsort", dictsort_filter},
    {"e", escape_filter},
    {"escape", escape_filter},
    {"first", [](Self self, Args) { return end_item(self, 0); }},
    {"float", float_filter},
    {"format",
     [](Self self, Args arguments) {
       return apply_operator("%", to_text(self), {arguments.positional, Kind::kTuple});
     }},
    {"indent", indent_filter},
    {"int", int_filter},
    {"items",
     [](Self self, Args) -> Value {
       return {self.is_defined() ? entries_of(self) : List(), Kind::kGenerator};
     }},
    {"join", join_filter},
    {"last", [](Self self, Args) { return end_item(self, -1); }},
    {"length", length_filter},
    {"list", [](Self self, Args) -> Value { return elements_of(self); }},
    {"lower", [](Self self, Args) { return call_method(to_text(self), "lower", {}); }},
    {"map", map_filter},
    {"max", [](Self self, Args arguments) { return extreme(self, arguments, true); }},
    {"min", [](Self self, Args arguments) { return extreme(self, arguments, false); }},
    {"reject", [](Self self, Args arguments) { return select(self, arguments, false, false); }},
    {"rejectattr", [](Self self, Args arguments) { return select(self, arguments, true, false); }},
    {"replace",
     [](Self self, Args arguments) {
       const List given = arguments.bind({"old", "new", "count"});
       return call_method(to_text(self), "replace",
                          {{to_text(given[0]), to_text(given[1]), given[2]}});
     }},
    {"reverse", reverse_filter},
    {"round", round_filter},
    {"safe", string_filter},
    {"select", [](Self self, Args arguments) { return select(self, arguments, false, true); }},
    {"selectattr", [](Self self, Args arguments) { return select(self, arguments, true, true); }},
    {"sort", sort_filter},
    {"string", string_filter},
    {"sum", sum_filter},
    {"title",
     [](Self self, Args) -> Value { return change_case(to_text(self), Case::kTitleWords); }},
    {"tojson", tojson_filter},
    {"trim",
     [](Self self, Args arguments) { return call_method(to_text(self), "strip", arguments); }},
    {"unique", unique_filter},
    {"upper", [](Self self, Args) { return call_method(to_text(self), "upper", {}); }},
};

/// The tests that are comparisons, and their operators.
constexpr std::string_view kRelations[][2] = {
    {"eq", "=="}, {"equalto", "=="}, {"ne", "!="},         {"lt", "<"},  {"lessthan", "<"},
    {"le", "<="}, {"gt", ">"},       {"greaterthan", ">"}, {"ge", ">="}, {"in", "in"}};

bool leaves_remainder(const Value& value, const Value& divisor) {
  return apply_operator("%", value, divisor).is_true();
}

}  // namespace

Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments) {
  for (const Filter& filter : kFilters) {
    if (filter.name == name) return filter.apply(subject, arguments);
  }
  base::reject("the filter `{}` is not supported", base::printable(name));
}

bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments) {
  // Jinja's undefined value has a length and items, though none of them.
  const bool is_iterable =
      subject.is_list() || subject.is_string() || subject.is(Kind::kDict) || !subject.is_defined();
  if (name == "defined") return subject.is_defined();
  if (name == "undefined") return !subject.is_defined();
  if (name == "none") return subject.is(Kind::kNone);
  if (name == "boolean") return subject.is(Kind::kBoolean);
  if (name == "true") return subject.is(Kind::kBoolean) && subject.is_true();
  if (name == "false") return subject.is(Kind::kBoolean) && !subject.is_true();
  if (name == "integer") return subject.is(Kind::kInteger);
  if (name == "float") return subject.is(Kind::kFloat);
  if (name == "number") return subject.is_number();
  if (name == "string") return subject.is_string();
  if (name == "mapping") return subject.is(Kind::kDict);
  if (name == "iterable") return is_iterable;
  if (name == "sequence") return is_iterable && !subject.is(Kind::kGenerator);
  if (name == "callable") {
    return subject.is(Kind::kMacro) || subject.is(Kind::kFunction) || subject.is(Kind::kMethod) ||
           !subject.is_defined();
  }
  if (name == "odd") return leaves_remainder(subject, Value::integer(2));
  if (name == "even") return !leaves_remainder(subject, Value::integer(2));

  const Value other = arguments.bind({"other"})[0];
  if (name == "divisibleby") return !leaves_remainder(subject, other);
  if (name == "sameas") return subject.kind() == other.kind() && equal(subject, other);
  for (const auto& relation : kRelations) {
    if (name == relation[0] || name == relation[1]) return compare(relation[1], subject, other);
  }
  base::reject("the test `{}` is not supported", base::printable(name));
}

}  // namespace npuforge::llm::jinja
