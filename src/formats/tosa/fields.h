// The tables of an untrusted FlatBuffer, verified field by field as they are read.
//
// A generated verifier does not suit this format: what a table means depends on the file's version,
// and it walks a list of names once for every table that points to it, which takes hours on a
// megabyte of such tables. Here every byte looked at is charged to an allowance.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <string>
#include <vector>

#include "base/allowance.h"
#include "base/bytes.h"

namespace npuforge::tosa {

/// A field's place in its table, as the generated `VT_` constants give it.
using Slot = flatbuffers::voffset_t;

constexpr Slot slot_of(size_t field_id) { return static_cast<Slot>(4 + 2 * field_id); }

class Fields;

/// Must outlive the Fields that come from it.
class FlatFile {
 public:
  explicit FlatFile(const base::SharedBytes& bytes);

  const base::SharedBytes& bytes() const { return bytes_; }
  Fields root();

  /// Accounts for work on, or memory of, `size` bytes. Refuses the file once the total is out of
  /// all proportion to its size.
  void charge(uint64_t size) { allowance_.charge(size); }

 private:
  friend class Fields;

  void require(bool is_sound) const;

  base::SharedBytes bytes_;
  flatbuffers::Verifier verifier_;
  base::Allowance allowance_;
};

/// One table. An absent table or field reads as empty, or as the default.
class Fields {
 public:
  Fields(FlatFile& file, const uint8_t* table);

  bool exists() const { return table_ != nullptr; }
  /// An absent table.
  Fields none() const { return {*file_, nullptr}; }
  bool has(Slot slot) const { return exists() && table_->CheckField(slot); }

  template <typename T>
  T number(Slot slot, T absent = 0) const {
    const uint8_t* address = field(slot, sizeof(T));
    return address ? base::load<T>(address) : absent;
  }
  bool flag(Slot slot, bool absent = false) const { return number<uint8_t>(slot, absent) != 0; }

  /// Lies in the file, and is not charged for.
  base::ByteView bytes(Slot slot) const { return elements(slot, 1); }

  template <typename T>
  std::vector<T> numbers(Slot slot) const {
    const base::ByteView stored = elements(slot, sizeof(T));
    file_->charge(stored.size());
    return base::values_of<T>(stored);
  }

  std::string text(Slot slot) const { return text_at(target(slot)); }
  std::vector<std::string> texts(Slot slot) const;
  Fields table(Slot slot) const { return {*file_, target(slot)}; }
  std::vector<Fields> tables(Slot slot) const;
  /// Of a list of texts or tables, without reading them.
  size_t length(Slot slot) const {
    return elements(slot, sizeof(flatbuffers::uoffset_t)).size() / sizeof(flatbuffers::uoffset_t);
  }

 private:
  const uint8_t* field(Slot slot, size_t size) const;
  const uint8_t* follow(const uint8_t* offset) const;
  const uint8_t* target(Slot slot) const;
  base::ByteView elements(Slot slot, size_t element_size) const;
  std::string text_at(const uint8_t* address) const;

  FlatFile* file_;
  const flatbuffers::Table* table_;
};

}  // namespace npuforge::tosa
