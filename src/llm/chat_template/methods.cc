#include "llm/chat_template/methods.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "llm/chat_template/printer.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm::jinja {
namespace {

using Self = const Value&;
using Args = const Arguments&;

template <bool kLeft, bool kRight>
Value strip_method(Self self, Args arguments) {
  const Value characters = arguments.bind({"chars"})[0];
  return strip(self.text(), characters.is_absent() ? nullptr : &characters.as_text(), kLeft,
               kRight);
}

template <Case kStyle>
Value case_method(Self self, Args) {
  return change_case(self.text(), kStyle);
}

/// Splits at most `count` times, or without end if that is negative.
List split(const Text& text, const Value& separator, int64_t count) {
  const std::string_view view = text.view();
  const auto may_split = [count](const List& parts) { return std::ssize(parts) != count; };
  List parts;
  if (separator.is_absent()) {
    for (size_t begin = skip_spaces(view, 0); begin < view.size();) {
      size_t end = may_split(parts) ? begin : view.size();
      while (end < view.size() && !is_space(character_at(view, end))) {
        end = next_character(view, end);
      }
      spend_steps((end - begin) / 4);
      parts.emplace_back(text.slice(begin, end));
      begin = skip_spaces(view, end);
    }
    return parts;
  }
  const std::string_view mark = separator.as_text().view();
  if (mark.empty()) base::reject("the separator is empty");
  size_t begin = 0;
  for (size_t end; may_split(parts) && (end = find_text(view, mark, begin)) != kNowhere;
       begin = end + mark.size()) {
    parts.emplace_back(text.slice(begin, end));
  }
  parts.emplace_back(text.slice(begin));
  return parts;
}

Text reversed(const Text& text) {
  Text result;
  for (size_t end = text.size(); end > 0; end = previous_character(text.view(), end)) {
    result.append(text, previous_character(text.view(), end), end);
  }
  return result;
}

Value split_method(Self self, Args arguments) {
  const List given = arguments.bind({"sep", "maxsplit"});
  return split(self.text(), given[0], given[1].is_absent() ? -1 : given[1].as_integer());
}

Value rsplit_method(Self self, Args arguments) {
  List given = arguments.bind({"sep", "maxsplit"});
  if (given[0].is_string()) given[0] = reversed(given[0].text());
  const Value backwards = split_method(reversed(self.text()), {given});
  List parts;
  for (const Value& part : backwards.items()) parts.emplace_back(reversed(part.text()));
  std::reverse(parts.begin(), parts.end());
  return parts;
}

template <bool kAtStart>
Value has_affix(Self self, Args arguments) {
  const Value given = arguments.bind({"affix"})[0];
  for (const Value& affix : given.is(Kind::kTuple) ? given.items() : List{given}) {
    const std::string_view part = affix.as_text().view();
    spend_on_bytes(part.size());
    if (kAtStart ? self.text().view().starts_with(part) : self.text().view().ends_with(part)) {
      return Value::boolean(true);
    }
  }
  return Value::boolean(false);
}

template <bool kAtStart>
Value remove_affix(Self self, Args arguments) {
  if (!has_affix<kAtStart>(self, arguments).is_true()) return self;
  const size_t size = arguments.bind({"affix"})[0].as_text().size();
  return kAtStart ? self.text().slice(size) : self.text().slice(0, self.text().size() - size);
}

Value find_method(Self self, Args arguments) {
  const std::string_view view = self.text().view();
  const size_t at = find_text(view, arguments.bind({"sub"})[0].as_text().view());
  if (at == kNowhere) return Value::integer(-1);
  return Value::integer(static_cast<int64_t>(count_characters(view.substr(0, at))));
}

Value rfind_method(Self self, Args arguments) {
  const Value part = reversed(arguments.bind({"sub"})[0].as_text());
  const int64_t from_end = find_method(reversed(self.text()), {{part}}).number();
  return Value::integer(from_end < 0 ? -1 : length_of(self) - from_end - length_of(part));
}

Value replace_method(Self self, Args arguments) {
  const List given = arguments.bind({"old", "new", "count"});
  return replace(self.text(), given[0].as_text().view(), given[1].as_text(),
                 given[2].is_absent() ? -1 : given[2].as_integer());
}

/// Fills {}, {0} and {name}.
Value format_method(Self self, Args arguments) {
  const Text& format = self.text();
  const std::string_view view = format.view();
  const Value keywords(arguments.keywords, Kind::kDict);
  Text result;
  size_t done = 0;
  size_t next_index = 0;
  spend_steps(view.size() / 4);
  for (size_t at; (at = view.find_first_of("{}", done)) != kNowhere;) {
    if (at + 1 < view.size() && view[at + 1] == view[at]) {
      result.append(format, done, at + 1);
      done = at + 2;
      continue;
    }
    const size_t end = view.find('}', at);
    if (end == kNowhere || end == at) base::reject("a format has an unmatched brace");
    const std::string_view field = view.substr(at + 1, end - at - 1);
    size_t index = field.empty() ? next_index++ : kNowhere;
    const bool is_index = std::from_chars(&view[at + 1], &view[end], index).ptr == &view[end];
    const Value* value = is_index && index < arguments.positional.size()
                             ? &arguments.positional[index]
                             : keywords.find(field);
    if (value == nullptr) {
      base::reject("the field {{{}}} has no value or is not supported", base::printable(field));
    }
    print(result.append(format, done, at), *value);
    done = end + 1;
  }
  return result.append(format, done);
}

Value count_method(Self self, Args arguments) {
  const Value wanted = arguments.bind({"value"})[0];
  if (self.is_string()) {
    return Value::integer(std::ssize(split(self.text(), wanted.as_text(), -1)) - 1);
  }
  int64_t count = 0;
  for (const Value& item : self.items()) count += equal(item, wanted) ? 1 : 0;
  return Value::integer(count);
}

Value index_method(Self self, Args arguments) {
  const Value wanted = arguments.bind({"value"})[0];
  for (int64_t index = 0; index < std::ssize(self.items()); ++index) {
    if (equal(self.items()[index], wanted)) return Value::integer(index);
  }
  base::reject("the list lacks the value");
}

Value get_method(Self self, Args arguments) {
  const List given = arguments.bind({"key", "default"});
  if (const Value* value = self.find(given[0])) return *value;
  return arguments.positional.size() > 1 ? given[1] : Value::none();
}

Value values_method(Self self, Args) {
  List values;
  for (size_t at = 1; at < self.items().size(); at += 2) values.push_back(self.items()[at]);
  return values;
}

Value cycle_method(Self self, Args arguments) {
  if (arguments.positional.empty()) base::reject("there is nothing to cycle through");
  return arguments.positional[self.number() % std::ssize(arguments.positional)];
}

struct Method {
  Kind kind;
  std::string_view name;
  Value (*call)(Self, Args);
};

constexpr Method kMethods[] = {
    {Kind::kString, "capitalize", case_method<Case::kCapitalized>},
    {Kind::kString, "count", count_method},
    {Kind::kString, "endswith", has_affix<false>},
    {Kind::kString, "find", find_method},
    {Kind::kString, "format", format_method},
    {Kind::kString, "join",
     [](Self self, Args arguments) -> Value {
       return join(elements_of(arguments.bind({"iterable"})[0]), self.text());
     }},
    {Kind::kString, "lower", case_method<Case::kLower>},
    {Kind::kString, "lstrip", strip_method<true, false>},
    {Kind::kString, "removeprefix", remove_affix<true>},
    {Kind::kString, "removesuffix", remove_affix<false>},
    {Kind::kString, "replace", replace_method},
    {Kind::kString, "rfind", rfind_method},
    {Kind::kString, "rsplit", rsplit_method},
    {Kind::kString, "rstrip", strip_method<false, true>},
    {Kind::kString, "split", split_method},
    {Kind::kString, "splitlines",
     [](Self self, Args arguments) -> Value {
       arguments.bind({});
       return split_lines(self.text());
     }},
    {Kind::kString, "startswith", has_affix<true>},
    {Kind::kString, "strip", strip_method<true, true>},
    {Kind::kString, "title", case_method<Case::kTitle>},
    {Kind::kString, "upper", case_method<Case::kUpper>},
    {Kind::kList, "count", count_method},
    {Kind::kList, "index", index_method},
    {Kind::kDict, "copy", [](Self self, Args) { return self; }},
    {Kind::kDict, "get", get_method},
    {Kind::kDict, "items", [](Self self, Args) -> Value { return entries_of(self); }},
    {Kind::kDict, "keys", [](Self self, Args) -> Value { return elements_of(self); }},
    {Kind::kDict, "values", values_method},
    {Kind::kLoop, "cycle", cycle_method},
};

const Method* find_method_of(const Value& object, std::string_view name) {
  for (const Method& method : kMethods) {
    if (object.is(method.kind) && method.name == name) return &method;
  }
  return nullptr;
}

}  // namespace

bool has_method(const Value& object, std::string_view name) {
  return find_method_of(object, name) != nullptr;
}

Value call_method(const Value& object, std::string_view name, const Arguments& arguments) {
  return find_method_of(object, name)->call(object, arguments);
}

Text join(const List& items, const Text& separator) {
  Text text;
  for (const Value& item : items) {
    if (&item != items.data()) text.append(separator);
    print(text, item);
  }
  return text;
}

List split_lines(const Text& text) {
  constexpr std::u32string_view kLineEnds = U"\n\r\v\f\x1C\x1D\x1E\x85\u2028\u2029";
  const std::string_view view = text.view();
  spend_steps(view.size() / 4);
  List lines;
  for (size_t begin = 0, end = 0; begin < view.size(); begin = end) {
    while (end < view.size() && kLineEnds.find(character_at(view, end)) == kNowhere) {
      end = next_character(view, end);
    }
    lines.emplace_back(text.slice(begin, end));
    end = view.substr(end, 2) == "\r\n" ? end + 2 : next_character(view, end);
  }
  return lines;
}

}  // namespace npuforge::llm::jinja
