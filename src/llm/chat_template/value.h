// The values of a template, which behave as Python's do.
//
// They are immutable and share their contents. The two things that could form a cycle, namespaces
// and macros, are numbers that the interpreter looks up.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "llm/chat_template/budget.h"
#include "llm/chat_template/text.h"

namespace npuforge::llm::jinja {

class Value;
using List = MeteredVector<Value>;

class Value {
 public:
  enum class Kind : uint8_t {
    kUndefined,  // text(): the name that was missing
    kNone,
    kBoolean,
    kInteger,
    kFloat,
    kString,
    kList,
    kTuple,
    kGenerator,  // what `map` and `select` give: true even when it is empty
    kDict,       // items(): each key and then its value, in the order of insertion
    kLoop,       // items(): what is looped over; number(): the index
    kMethod,     // items(): the object and the method's name
    kFunction,   // text(): its name
    kNamespace,  // number()
    kMacro,      // number()
  };

  /// Undefined, without a name.
  Value();
  Value(const Value&);
  Value(Value&&) noexcept;
  Value& operator=(const Value&);
  Value& operator=(Value&&) noexcept;
  ~Value();

  Value(Text text, Kind kind = Kind::kString);
  Value(List items, Kind kind = Kind::kList);
  static Value undefined(std::string_view name) { return {Text(name), Kind::kUndefined}; }
  static Value none() { return numbered(Kind::kNone, 0); }
  static Value boolean(bool value) { return numbered(Kind::kBoolean, value ? 1 : 0); }
  static Value integer(int64_t value) { return numbered(Kind::kInteger, value); }
  static Value real(double value);
  static Value string(std::string_view bytes) { return Text(bytes); }
  static Value numbered(Kind kind, int64_t number);
  /// The `loop` variable at `index` of this list.
  Value loop_at(int64_t index) const;

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_defined() const { return !is(Kind::kUndefined); }
  /// Undefined or none, as an argument that was left out.
  bool is_absent() const { return kind_ <= Kind::kNone; }
  bool is_integral() const { return is(Kind::kBoolean) || is(Kind::kInteger); }
  bool is_number() const { return is_integral() || is(Kind::kFloat); }
  bool is_string() const { return is(Kind::kString); }
  bool is_list() const { return kind_ >= Kind::kList && kind_ <= Kind::kGenerator; }
  bool is_true() const;

  // For the kinds that have them.
  int64_t number() const { return number_; }
  const Text& text() const;
  const List& items() const { return *static_cast<const List*>(contents_.get()); }

  // These refuse any other kind.
  int64_t as_integer() const;
  double as_real() const;
  const Text& as_text() const;

  /// The value of a dict's key; null if it has none or is no dict.
  const Value* find(const Value& key) const;
  const Value* find(std::string_view key) const;

  /// As in "a list" or "the undefined `x`", for messages.
  std::string describe() const;

 private:
  Kind kind_ = Kind::kUndefined;
  uint8_t nesting_ = 0;
  int64_t number_ = 0;  // the bits of a float
  std::shared_ptr<const void> contents_;
};

using Kind = Value::Kind;

bool equal(const Value& left, const Value& right);
/// Refuses values that have no order.
bool less(const Value& left, const Value& right);
/// Sorts tuples, stably, by their first items.
void sort_by_first(List& tuples, bool reverse);

/// Sets a key in the items of a dict.
void set_entry(List& entries, Value key, Value value);
/// A dict's (key, value) tuples.
List entries_of(const Value& dict);
/// What a `for` visits: a list's items, a dict's keys, a string's characters.
List elements_of(const Value& value);
int64_t length_of(const Value& value);

}  // namespace npuforge::llm::jinja
