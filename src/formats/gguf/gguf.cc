#include "formats/gguf/gguf.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"

namespace npuforge::gguf {
namespace {

constexpr uint32_t kString = 8;
constexpr uint32_t kArray = 9;
constexpr uint32_t kMaxRank = 4;
constexpr uint64_t kMaxElements = uint64_t{1} << 48;
constexpr uint64_t kMaxEntries = 1'000'000;
/// An element of one byte takes eight once it is decoded.
constexpr uint64_t kMaxArraySize = uint64_t{1} << 22;
constexpr double kDefaultAlignment = 32;

struct NumberType {
  size_t bytes;
  double (*load)(const uint8_t*);
};

template <typename T>
constexpr NumberType kNumber = {
    sizeof(T), [](const uint8_t* at) { return static_cast<double>(base::load<T>(at)); }};

/// By the type's number in the file; the gaps are kString and kArray.
constexpr NumberType kNumberTypes[] = {kNumber<uint8_t>,
                                       kNumber<int8_t>,
                                       kNumber<uint16_t>,
                                       kNumber<int16_t>,
                                       kNumber<uint32_t>,
                                       kNumber<int32_t>,
                                       kNumber<float>,
                                       kNumber<uint8_t>,
                                       {},
                                       {},
                                       kNumber<uint64_t>,
                                       kNumber<int64_t>,
                                       kNumber<double>};

base::ByteView take(base::ByteReader& reader, uint64_t size) {
  if (size > reader.remaining()) {
    base::reject(
        "the file is truncated or damaged: its header needs {} bytes at byte {}, and {} "
        "are left; download it again",
        size, reader.position(), reader.remaining());
  }
  return reader.take(size, "the header");
}

template <typename T>
T take(base::ByteReader& reader) {
  return base::load<T>(take(reader, sizeof(T)).data());
}

std::string_view take_string(base::ByteReader& reader) {
  return base::text_of(take(reader, take<uint64_t>(reader)));
}

struct Placed {
  Tensor tensor;
  uint64_t offset = 0;
  uint64_t size = 0;
};

Placed take_tensor(base::ByteReader& reader, std::string_view name) {
  Tensor tensor{.name = name};
  const auto rank = take<uint32_t>(reader);
  if (rank > kMaxRank) base::reject("it has {} dimensions, and the limit is {}", rank, kMaxRank);
  uint64_t elements = 1;
  for (uint32_t i = 0; i < rank; ++i) {
    const auto size = take<uint64_t>(reader);
    if (size == 0) base::reject("it has a dimension of 0");
    if (__builtin_mul_overflow(elements, size, &elements) || elements >= kMaxElements) {
      base::reject("its shape is too large: it must have fewer than {} elements", kMaxElements);
    }
    tensor.shape.insert(tensor.shape.begin(), static_cast<int64_t>(size));
  }
  const auto type = take<uint32_t>(reader);
  tensor.type = find_block_type(type);
  if (tensor.type == nullptr) base::reject("its type, number {}, is unknown", type);
  const int64_t row = rank == 0 ? 1 : tensor.shape.back();
  if (row % tensor.type->weights != 0) {
    base::reject("a row of {} is no whole number of {} blocks", row, tensor.type->name);
  }
  const uint64_t size = elements / tensor.type->weights * tensor.type->bytes;
  return {std::move(tensor), take<uint64_t>(reader), size};
}

std::vector<Tensor> locate(std::vector<Placed> list, base::ByteView data) {
  std::ranges::stable_sort(list, {}, &Placed::offset);
  std::vector<Tensor> tensors;
  uint64_t end = 0;
  for (auto& [tensor, offset, size] : list) {
    if (!base::fits(offset, size, data.size())) {
      base::reject(
          "tensor {}: its {} bytes at offset {} are out of range, past the end of the {} "
          "bytes of data; the file is truncated or damaged, so download it again",
          base::printable(tensor.name), size, offset, data.size());
    }
    if (offset < end) {
      base::reject("tensor {}: its bytes at offset {} overlap those of {}",
                   base::printable(tensor.name), offset, base::printable(tensors.back().name));
    }
    end = offset + size;
    tensor.bytes = data.subspan(offset, size);
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

/// Decodes nothing, so that asking again and again for a long array costs no time.
bool is_single(const Contents& contents, std::string_view key) {
  const auto found = contents.metadata.find(key);
  return found != contents.metadata.end() && found->second.size() == 1;
}

}  // namespace

Value::Value(base::ByteReader& reader) : type_(take<uint32_t>(reader)) {
  if (type_ == kArray) {
    type_ = take<uint32_t>(reader);
    count_ = take<uint64_t>(reader);
  }
  if (type_ == kArray) base::reject("arrays of arrays are not supported");
  if (type_ >= std::size(kNumberTypes)) base::reject("its type, number {}, is unknown", type_);
  if (count_ > kMaxArraySize)
    base::reject("it claims {} elements, and the limit is {}", count_, kMaxArraySize);
  base::ByteReader ahead = reader;
  if (type_ == kString) {
    for (uint64_t i = 0; i < count_; ++i) take_string(ahead);
  } else {
    take(ahead, count_ * kNumberTypes[type_].bytes);
  }
  bytes_ = take(reader, ahead.position() - reader.position());
}

std::vector<double> Value::numbers() const {
  std::vector<double> values;
  if (type_ == kString) return values;
  const NumberType& type = kNumberTypes[type_];
  for (uint64_t i = 0; i < count_; ++i) values.push_back(type.load(&bytes_[i * type.bytes]));
  return values;
}

std::vector<std::string_view> Value::strings() const {
  std::vector<std::string_view> values;
  if (type_ != kString) return values;
  base::ByteReader reader(bytes_);
  for (uint64_t i = 0; i < count_; ++i) values.push_back(take_string(reader));
  return values;
}

std::vector<double> Contents::numbers(std::string_view key) const {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::vector<double>() : found->second.numbers();
}

std::vector<std::string_view> Contents::strings(std::string_view key) const {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::vector<std::string_view>() : found->second.strings();
}

std::optional<double> Contents::number(std::string_view key) const {
  if (!is_single(*this, key)) return std::nullopt;
  const std::vector<double> values = numbers(key);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

std::optional<std::string_view> Contents::string(std::string_view key) const {
  if (!is_single(*this, key)) return std::nullopt;
  const std::vector<std::string_view> values = strings(key);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

bool has_magic(base::ByteView file) { return base::text_of(file).starts_with("GGUF"); }

Contents read(base::ByteView file) {
  if (!has_magic(file)) base::reject("not a GGUF file: it does not begin with GGUF");
  base::ByteReader reader(file);
  take<uint32_t>(reader);
  const auto version = take<uint32_t>(reader);
  if (version != 2 && version != 3) {
    base::reject("GGUF version {} is not supported; little-endian versions 2 and 3 are", version);
  }
  const auto tensors = take<uint64_t>(reader);
  const auto keys = take<uint64_t>(reader);
  if (std::max(tensors, keys) > kMaxEntries) {
    base::reject("it claims {} tensors and {} keys; the limit is {} of each", tensors, keys,
                 kMaxEntries);
  }

  Contents contents;
  for (uint64_t i = 0; i < keys; ++i) {
    const std::string_view key = take_string(reader);
    base::within("key " + base::printable(key.substr(0, 200)), [&] {
      if (!contents.metadata.emplace(key, Value(reader)).second) base::reject("it occurs twice");
    });
  }
  std::vector<Placed> list;
  for (uint64_t i = 0; i < tensors; ++i) {
    const std::string_view name = take_string(reader);
    list.push_back(base::within("tensor " + base::printable(name.substr(0, 200)),
                                [&] { return take_tensor(reader, name); }));
  }

  const double alignment = contents.number("general.alignment").value_or(kDefaultAlignment);
  if (!(alignment >= 1 && alignment <= 1 << 30)) base::reject("general.alignment is {}", alignment);
  const size_t start = base::round_up(reader.position(), static_cast<size_t>(alignment));
  contents.tensors = locate(std::move(list), file.subspan(std::min(start, file.size())));
  return contents;
}

}  // namespace npuforge::gguf
