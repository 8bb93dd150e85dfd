// Adds operators to a Block, each with a result of a fresh name.
#pragma once

#include <map>
#include <span>
#include <unordered_set>

#include "formats/tosa/module.h"

namespace npuforge::tosa {

constexpr bool is_constant(Op op) { return op == Op::kConst || op == Op::kConstShape; }

/// One element of `type`, rounded to nearest. Integers saturate.
std::vector<uint8_t> element_of(ElementType type, double value);

/// The names in use in a Module.
class Names {
 public:
  Names() = default;
  explicit Names(const Module& module);

  /// `wanted`, with a number after it if that is taken.
  std::string fresh(std::string_view wanted);

 private:
  std::unordered_set<std::string> taken_;
  size_t next_number_ = 1;
};

/// The Values that it returns are copies. Small constants that are equal are made once.
class Builder {
 public:
  using Dimensions = std::vector<int32_t>;

  /// Both must outlive the Builder.
  Builder(Block& block, Names& names) : block_(block), names_(names) {}

  Value constant(ElementType type, Dimensions shape, base::SharedBytes data);
  /// An integer type keeps the low bytes.
  Value integers(ElementType type, Dimensions shape, std::span<const int64_t> values);
  /// Of one dimension.
  Value list(ElementType type, std::span<const int64_t> values);
  /// One element, in `rank` dimensions.
  Value scalar(ElementType type, double value, size_t rank = 1);
  Value shape(std::span<const int64_t> values);
  Value shape(std::span<const int32_t> values);

  /// Adds an operator and its one result.
  Value apply(Op op, const std::vector<Value>& inputs, ElementType type, Dimensions shape,
              Attributes attributes = {});

  /// Adds nothing if `value` has that shape.
  Value reshape(const Value& value, const Dimensions& shape);
  Value cast(const Value& value, ElementType type);

 private:
  Value add_constant(Value value);

  Block& block_;
  Names& names_;
  std::map<std::string, Value> small_constants_;
};

}  // namespace npuforge::tosa
