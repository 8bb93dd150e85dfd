// The GGUF container, versions 2 and 3: typed metadata, a list of tensors, and their aligned data.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "formats/gguf/blocks.h"

namespace npuforge::gguf {

/// One value of the metadata, or an array of them, decoded when it is asked for.
class Value {
 public:
  /// Takes a value, with its type in front, from `reader`.
  explicit Value(base::ByteReader& reader);

  uint64_t size() const { return count_; }
  /// Empty if it holds strings. Booleans are 0 and 1.
  std::vector<double> numbers() const;
  /// Empty if it holds numbers.
  std::vector<std::string_view> strings() const;

 private:
  uint32_t type_;
  uint64_t count_ = 1;
  base::ByteView bytes_;
};

struct Tensor {
  std::string_view name;
  const BlockType* type = nullptr;
  std::vector<int64_t> shape;  ///< outermost first, which is the reverse of the file's order
  base::ByteView bytes;
};

/// Points into the file's bytes.
struct Contents {
  std::map<std::string_view, Value, std::less<>> metadata;
  std::vector<Tensor> tensors;

  /// The value of `key`, if it is a single one of that kind.
  std::optional<double> number(std::string_view key) const;
  std::optional<std::string_view> string(std::string_view key) const;
  /// The elements of `key`; none if it is absent.
  std::vector<double> numbers(std::string_view key) const;
  std::vector<std::string_view> strings(std::string_view key) const;
};

bool has_magic(base::ByteView file);

/// Touches only the header. Every tensor lies inside the file and apart from the others.
Contents read(base::ByteView file);

}  // namespace npuforge::gguf
