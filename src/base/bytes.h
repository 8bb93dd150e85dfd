#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace npuforge::base {

static_assert(std::endian::native == std::endian::little,
              "every format and device here is little-endian, and values are copied as they are");

using ByteView = std::span<const uint8_t>;
using ByteSpan = std::span<uint8_t>;

/// Reads a value from an address of any alignment.
template <typename T>
T load(const uint8_t* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename T>
void store(uint8_t* address, T value) {
  std::memcpy(address, &value, sizeof value);
}

/// The bytes of a contiguous container.
template <typename Container>
ByteView bytes_of(const Container& values) {
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(*values.data())};
}

inline std::string_view text_of(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// An aligned copy of the whole values in `bytes`.
template <typename T>
std::vector<T> values_of(ByteView bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

/// Immutable bytes that keep their owner, a vector or a mapped file, alive. Copies are cheap, so
/// weights travel from the file through Graph and Program without being duplicated.
class SharedBytes {
 public:
  SharedBytes() = default;
  explicit SharedBytes(std::vector<uint8_t> bytes);
  SharedBytes(std::shared_ptr<const void> owner, ByteView view)
      : owner_(std::move(owner)), view_(view) {}

  static SharedBytes copy_of(ByteView bytes);

  /// Shares `part`, which must lie inside these bytes.
  SharedBytes share(ByteView part) const { return {owner_, part}; }

  ByteView view() const { return view_; }
  const uint8_t* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  const std::shared_ptr<const void>& owner() const { return owner_; }

 private:
  std::shared_ptr<const void> owner_;
  ByteView view_;
};

/// Zeroed, page-aligned memory. Pages that are never touched cost nothing.
class PageBuffer {
 public:
  PageBuffer() = default;
  explicit PageBuffer(size_t size);

  uint8_t* data() const { return pages_.get(); }
  size_t size() const { return pages_ ? pages_.get_deleter().size : 0; }
  ByteSpan span() const { return {data(), size()}; }

 private:
  struct Unmap {
    size_t size;
    void operator()(uint8_t* pages) const;
  };
  std::unique_ptr<uint8_t, Unmap> pages_;
};

/// Takes values from the front of untrusted bytes. Running out is an Error with both sizes.
class ByteReader {
 public:
  explicit ByteReader(ByteView bytes) : bytes_(bytes) {}

  /// `what` names the piece in the error.
  ByteView take(uint64_t size, std::string_view what);

  template <typename T>
  T read(std::string_view what) {
    return load<T>(take(sizeof(T), what).data());
  }

  size_t position() const { return position_; }
  size_t remaining() const { return bytes_.size() - position_; }

 private:
  ByteView bytes_;
  size_t position_ = 0;
};

}  // namespace npuforge::base
