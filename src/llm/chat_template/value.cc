#include "llm/chat_template/value.h"

#include <algorithm>
#include <bit>
#include <map>

#include "base/error.h"
#include "llm/tokenizer/unicode.h"

namespace npuforge::llm::jinja {

// Out of line, so that their many uses stay small and quick to compile.
Value::Value() = default;
Value::Value(const Value&) = default;
Value::Value(Value&&) noexcept = default;
Value& Value::operator=(const Value&) = default;
Value& Value::operator=(Value&&) noexcept = default;
Value::~Value() = default;

Value::Value(Text text, Kind kind)
    : kind_(kind),
      contents_(std::allocate_shared<Text>(MeteredAllocator<Text>(), std::move(text))) {}

Value::Value(List items, Kind kind) : kind_(kind) {
  for (const Value& item : items) nesting_ = std::max(nesting_, item.nesting_);
  if (++nesting_ > kMaxNesting) base::reject("a value nests over {} levels deep", kMaxNesting);
  contents_ = std::allocate_shared<List>(MeteredAllocator<List>(), std::move(items));
}

Value Value::real(double value) { return numbered(Kind::kFloat, std::bit_cast<int64_t>(value)); }

Value Value::numbered(Kind kind, int64_t number) {
  Value value;
  value.kind_ = kind;
  value.number_ = number;
  return value;
}

Value Value::loop_at(int64_t index) const {
  Value loop = *this;
  loop.kind_ = Kind::kLoop;
  loop.number_ = index;
  return loop;
}

const Text& Value::text() const {
  static const Text empty;
  return contents_ ? *static_cast<const Text*>(contents_.get()) : empty;
}

bool Value::is_true() const {
  if (is_absent()) return false;
  if (is_number()) return as_real() != 0;
  if (is_string()) return text().size() != 0;
  if (is(Kind::kList) || is(Kind::kTuple) || is(Kind::kDict)) return !items().empty();
  return true;
}

int64_t Value::as_integer() const {
  if (!is_integral()) base::reject("expected an integer, not {}", describe());
  return number_;
}

double Value::as_real() const {
  if (!is_number()) base::reject("expected a number, not {}", describe());
  return is_integral() ? static_cast<double>(number_) : std::bit_cast<double>(number_);
}

const Text& Value::as_text() const {
  if (!is_string()) base::reject("expected a string, not {}", describe());
  return text();
}

const Value* Value::find(const Value& key) const {
  for (size_t at = 0; is(Kind::kDict) && at < items().size(); at += 2) {
    if (equal(items()[at], key)) return &items()[at + 1];
  }
  return nullptr;
}

const Value* Value::find(std::string_view key) const {
  for (size_t at = 0; is(Kind::kDict) && at < items().size(); at += 2) {
    spend_on_bytes(key.size());
    if (items()[at].is_string() && items()[at].text().view() == key) return &items()[at + 1];
  }
  return nullptr;
}

std::string Value::describe() const {
  if (!is_defined() && text().size() != 0) {
    return fmt::format("the undefined `{}`", base::printable(text().view()));
  }
  static constexpr const char* kNames[] = {"an undefined value",
                                           "none",
                                           "a boolean",
                                           "an integer",
                                           "a float",
                                           "a string",
                                           "a list",
                                           "a tuple",
                                           "a generator",
                                           "a dict",
                                           "a loop",
                                           "a method",
                                           "a function",
                                           "a namespace",
                                           "a macro"};
  static_assert(std::size(kNames) == static_cast<size_t>(Kind::kMacro) + 1);
  return kNames[static_cast<size_t>(kind_)];
}

bool equal(const Value& left, const Value& right) {
  spend_steps(1);
  if (left.is_integral() && right.is_integral()) return left.number() == right.number();
  if (left.is_number() && right.is_number()) return left.as_real() == right.as_real();
  if (left.kind() != right.kind()) return false;
  if (left.is_string() || left.is(Kind::kFunction)) {
    if (left.text().size() != right.text().size()) return false;
    spend_on_bytes(left.text().size());
    return left.text().view() == right.text().view();
  }
  if (left.is(Kind::kDict)) {
    if (left.items().size() != right.items().size()) return false;
    for (size_t at = 0; at < left.items().size(); at += 2) {
      const Value* other = right.find(left.items()[at]);
      if (other == nullptr || !equal(left.items()[at + 1], *other)) return false;
    }
    return true;
  }
  if (left.is_list() || left.is(Kind::kMethod)) {
    return std::equal(left.items().begin(), left.items().end(), right.items().begin(),
                      right.items().end(), equal);
  }
  return left.number() == right.number();
}

bool less(const Value& left, const Value& right) {
  spend_steps(1);
  if (left.is_integral() && right.is_integral()) return left.number() < right.number();
  if (left.is_number() && right.is_number()) return left.as_real() < right.as_real();
  if (left.is_string() && right.is_string()) {
    spend_on_bytes(std::min(left.text().size(), right.text().size()));
    return left.text().view() < right.text().view();
  }
  if (!left.is_list() || left.kind() != right.kind()) {
    base::reject("cannot order {} and {}", left.describe(), right.describe());
  }
  const auto [first, second] = std::mismatch(left.items().begin(), left.items().end(),
                                             right.items().begin(), right.items().end(), equal);
  return second != right.items().end() && (first == left.items().end() || less(*first, *second));
}

void sort_by_first(List& tuples, bool reverse) {
  // Unlike std::sort, a tree stays within its memory when NaNs make the order inconsistent.
  std::multimap<Value, Value, decltype(&less)> sorted(
      reverse ? +[](const Value& left, const Value& right) { return less(right, left); } : less);
  for (const Value& tuple : tuples) sorted.emplace(tuple.items()[0], tuple);
  tuples.clear();
  for (const auto& entry : sorted) tuples.push_back(entry.second);
}

void set_entry(List& entries, Value key, Value value) {
  for (size_t at = 0; at < entries.size(); at += 2) {
    if (equal(entries[at], key)) {
      entries[at + 1] = std::move(value);
      return;
    }
  }
  entries.push_back(std::move(key));
  entries.push_back(std::move(value));
}

List entries_of(const Value& dict) {
  if (!dict.is(Kind::kDict)) base::reject("expected a dict, not {}", dict.describe());
  List entries;
  for (size_t at = 0; at < dict.items().size(); at += 2) {
    entries.emplace_back(List{dict.items()[at], dict.items()[at + 1]}, Kind::kTuple);
  }
  return entries;
}

List elements_of(const Value& value) {
  if (value.is_list()) return value.items();
  List elements;
  if (value.is(Kind::kDict)) {
    for (size_t at = 0; at < value.items().size(); at += 2) elements.push_back(value.items()[at]);
  } else if (value.is_string()) {
    const Text& text = value.text();
    for (size_t at = 0; at < text.size(); at = next_character(text.view(), at)) {
      elements.emplace_back(text.slice(at, next_character(text.view(), at)));
    }
  } else if (value.is_defined()) {
    base::reject("cannot loop over {}", value.describe());
  }
  return elements;
}

int64_t length_of(const Value& value) {
  if (value.is_string()) return static_cast<int64_t>(count_characters(value.text().view()));
  if (value.is_list() || value.is(Kind::kLoop)) return std::ssize(value.items());
  if (value.is(Kind::kDict)) return std::ssize(value.items()) / 2;
  if (value.is_defined()) base::reject("{} has no length", value.describe());
  return 0;
}

}  // namespace npuforge::llm::jinja
