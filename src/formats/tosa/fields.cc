#include "formats/tosa/fields.h"

#include <algorithm>
#include <limits>

#include "base/error.h"

namespace npuforge::tosa {
namespace {

constexpr size_t kOffsetSize = sizeof(flatbuffers::uoffset_t);

/// Roughly what a table and an empty name take in a Module.
constexpr uint64_t kTableCharge = 128;
constexpr uint64_t kTextCharge = 32;

}  // namespace

// The FlatBuffer is at the front; constants beyond 2 GiB may follow it.
FlatFile::FlatFile(const base::SharedBytes& bytes)
    : bytes_(bytes),
      verifier_(bytes.data(), std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
                /*max_depth=*/1, std::numeric_limits<flatbuffers::uoffset_t>::max()),
      allowance_(base::Allowance::to_unfold(bytes.size())) {}

Fields FlatFile::root() {
  const flatbuffers::uoffset_t offset = verifier_.VerifyOffset(0);
  require(offset != 0);
  return {*this, bytes_.data() + offset};
}

void FlatFile::require(bool is_sound) const {
  if (is_sound) return;
  base::reject(
      "this TOSA file is truncated or damaged: its tables point outside its {} bytes; download or "
      "export it again",
      bytes_.size());
}

Fields::Fields(FlatFile& file, const uint8_t* table)
    : file_(&file), table_(reinterpret_cast<const flatbuffers::Table*>(table)) {
  if (!table) return;
  file.require(file.verifier_.VerifyTableStart(table) && file.verifier_.EndTable());
  file.charge(kTableCharge);
}

std::vector<std::string> Fields::texts(Slot slot) const {
  const base::ByteView offsets = elements(slot, kOffsetSize);
  std::vector<std::string> result;
  result.reserve(offsets.size() / kOffsetSize);
  for (size_t at = 0; at < offsets.size(); at += kOffsetSize)
    result.push_back(text_at(follow(&offsets[at])));
  return result;
}

std::vector<Fields> Fields::tables(Slot slot) const {
  const base::ByteView offsets = elements(slot, kOffsetSize);
  std::vector<Fields> result;
  result.reserve(offsets.size() / kOffsetSize);
  for (size_t at = 0; at < offsets.size(); at += kOffsetSize)
    result.emplace_back(*file_, follow(&offsets[at]));
  return result;
}

const uint8_t* Fields::field(Slot slot, size_t size) const {
  const Slot offset = exists() ? table_->GetOptionalFieldOffset(slot) : 0;
  if (offset == 0) return nullptr;
  const uint8_t* address = reinterpret_cast<const uint8_t*>(table_) + offset;
  file_->require(file_->verifier_.VerifyFromPointer(address, size));
  return address;
}

const uint8_t* Fields::follow(const uint8_t* offset) const {
  const flatbuffers::uoffset_t distance =
      file_->verifier_.VerifyOffset(offset - file_->bytes_.data());
  file_->require(distance != 0);
  return offset + distance;
}

const uint8_t* Fields::target(Slot slot) const {
  const uint8_t* offset = field(slot, kOffsetSize);
  return offset ? follow(offset) : nullptr;
}

base::ByteView Fields::elements(Slot slot, size_t element_size) const {
  const uint8_t* vector = target(slot);
  if (!vector) return {};
  file_->require(file_->verifier_.VerifyVectorOrString(vector, element_size));
  return {vector + kOffsetSize, base::load<flatbuffers::uoffset_t>(vector) * element_size};
}

std::string Fields::text_at(const uint8_t* address) const {
  if (!address) return {};
  const auto* text = reinterpret_cast<const flatbuffers::String*>(address);
  file_->require(file_->verifier_.VerifyString(text));
  file_->charge(kTextCharge + text->size());
  return text->str();
}

}  // namespace npuforge::tosa
