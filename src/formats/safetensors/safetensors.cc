#include "formats/safetensors/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/arithmetic.h"
#include "base/error.h"

namespace npuforge::safetensors {
namespace {

using Json = nlohmann::json;

/// The format's own limit.
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr uint64_t kMaxElements = uint64_t{1} << 48;
constexpr size_t kMaxRank = 8;
constexpr size_t kMaxEntries = 500'000;

/// 0 for a dtype that is not standard.
uint64_t element_bytes(std::string_view dtype) {
  static constexpr std::pair<std::string_view, uint64_t> kSizes[] = {
      {"BOOL", 1}, {"U8", 1},  {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1}, {"F8_E8M0", 1},
      {"U16", 2},  {"I16", 2}, {"F16", 2}, {"BF16", 2},    {"U32", 4},     {"I32", 4},
      {"F32", 4},  {"U64", 8}, {"I64", 8}, {"F64", 8}};
  for (const auto& [name, bytes] : kSizes) {
    if (name == dtype) return bytes;
  }
  return 0;
}

template <typename... Args>
[[noreturn]] void reject_entry(const Entry& entry, fmt::format_string<const Args&...> format,
                               const Args&... args) {
  base::reject("tensor {}: {}", base::printable(entry.name), fmt::format(format, args...));
}

/// Follows the parser's events, since a parsed object would hide a name that occurs twice.
class HeaderReader final : public nlohmann::json_sax<Json> {
 public:
  explicit HeaderReader(Contents& contents) : contents_(contents) {}

  bool null() override { return other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool binary(binary_t& /*value*/) override { return other_value(); }
  bool number_integer(int64_t value) override { return number(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) override { return number(value); }

  bool number_unsigned(uint64_t value) override {
    if (!in_list()) return number(static_cast<double>(value));
    if (field_ == "data_offsets") {
      (offsets_++ == 0 ? entry_.begin : entry_.end) = value;
    } else {
      if (entry_.shape.size() == kMaxRank) reject_entry(entry_, "over {} dimensions", kMaxRank);
      entry_.shape.push_back(static_cast<int64_t>(std::min(value, kMaxElements)));
    }
    return true;
  }

  bool string(std::string& value) override {
    if (depth_ != 2 || field_ != "dtype") return other_value();
    entry_.dtype = value;
    return true;
  }

  bool key(std::string& name) override {
    if (contents_.entries.size() + contents_.dimensions.size() >= kMaxEntries)
      base::reject("the header has more than {} entries", kMaxEntries);
    if (depth_ == 1) {
      entry_ = {.name = name};
      field_.clear();
      offsets_ = 0;
      has_shape_ = false;
    }
    if (depth_ == 2) field_ = name;
    if (depth_ == 3) inner_key_ = name;
    return true;
  }

  bool start_object(size_t /*size*/) override {
    if (depth_ >= 2) other_value();
    ++depth_;
    return true;
  }

  bool end_object() override {
    if (--depth_ != 1 || in_metadata()) return true;
    if (entry_.dtype.empty()) reject_entry(entry_, "it has no dtype");
    if (!has_shape_) reject_entry(entry_, "it has no shape");
    if (offsets_ != 2) reject_entry(entry_, "data_offsets must be two numbers");
    contents_.entries.push_back(std::move(entry_));
    return true;
  }

  bool start_array(size_t /*size*/) override {
    if (depth_ != 2) other_value();
    has_shape_ = has_shape_ || field_ == "shape";
    ++depth_;
    return true;
  }

  bool end_array() override {
    --depth_;
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    base::reject("the header is malformed JSON at its byte {}; download the file again", position);
  }

 private:
  bool in_metadata() const { return entry_.name == "__metadata__"; }
  bool in_list() const {
    return !in_metadata() && depth_ == 3 && (field_ == "shape" || field_ == "data_offsets");
  }

  bool number(double value) {
    if (in_metadata() && depth_ == 3 && field_ == "dims") contents_.dimensions[inner_key_] = value;
    return other_value();
  }

  bool other_value() const {
    if (depth_ == 0) base::reject("the header is not a JSON object");
    if (depth_ == 1 && !in_metadata()) reject_entry(entry_, "its entry is not a JSON object");
    if (in_list()) reject_entry(entry_, "{} must hold whole numbers that are not negative", field_);
    return true;
  }

  Contents& contents_;
  size_t depth_ = 0;
  Entry entry_;
  std::string field_;
  std::string inner_key_;
  size_t offsets_ = 0;
  bool has_shape_ = false;
};

void check_size(const Entry& entry) {
  if (entry.begin > entry.end) {
    reject_entry(entry, "its offsets run backwards, from {} to {}", entry.begin, entry.end);
  }
  uint64_t bound = 1;
  bool is_empty = false;
  for (const int64_t size : entry.shape) {
    is_empty = is_empty || size == 0;
    if (__builtin_mul_overflow(bound, std::max<int64_t>(size, 1), &bound) ||
        bound >= kMaxElements) {
      reject_entry(entry, "its shape is too large: it must have fewer than {} elements",
                   kMaxElements);
    }
  }
  const uint64_t width = element_bytes(entry.dtype);
  const uint64_t bytes = is_empty ? 0 : bound * width;
  if (width != 0 && bytes != entry.end - entry.begin) {
    reject_entry(entry, "the shape [{}] of {} takes {} bytes, but its offsets {} to {} span {}",
                 fmt::to_string(fmt::join(entry.shape, ", ")), entry.dtype, bytes, entry.begin,
                 entry.end, entry.end - entry.begin);
  }
}

void check_places(const Contents& contents) {
  std::vector<const Entry*> ordered;
  for (const Entry& entry : contents.entries) ordered.push_back(&entry);
  std::ranges::stable_sort(ordered, {}, &Entry::begin);
  const Entry* previous = nullptr;
  for (const Entry* entry : ordered) {
    if (entry->end > contents.payload.size()) {
      reject_entry(*entry,
                   "its offsets {} to {} are out of range, past the end of the {} bytes of data; "
                   "the file is truncated or damaged, so download it again",
                   entry->begin, entry->end, contents.payload.size());
    }
    if (entry->begin == entry->end) continue;
    if (previous != nullptr && entry->begin < previous->end) {
      reject_entry(*entry, "its offsets {} to {} overlap those of {}, {} to {}", entry->begin,
                   entry->end, base::printable(previous->name), previous->begin, previous->end);
    }
    previous = entry;
  }
}

}  // namespace

Contents read(base::ByteView file) {
  if (file.size() < sizeof(uint64_t)) {
    base::reject("the file is truncated, at {} bytes; download it again", file.size());
  }
  const auto length = base::load<uint64_t>(file.data());
  const base::ByteView rest = file.subspan(sizeof length);
  if (length > kMaxHeaderBytes) {
    base::reject(
        "not a safetensors or Q4NX file: it claims a header of {} bytes, over the limit of {}",
        length, kMaxHeaderBytes);
  }
  if (length > rest.size()) {
    base::reject(
        "the file is truncated: its header has {} bytes and {} are there; download it again",
        length, rest.size());
  }
  Contents contents{.payload = rest.subspan(length)};
  HeaderReader reader(contents);
  Json::sax_parse(rest.data(), rest.data() + length, &reader);
  for (const Entry& entry : contents.entries) check_size(entry);
  check_places(contents);
  return contents;
}

std::vector<uint8_t> write_header(std::span<const Entry> entries) {
  std::string text = "{";
  for (const Entry& entry : entries) {
    text += fmt::format(R"({}{}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                        text.size() > 1 ? "," : "", Json(entry.name).dump(), entry.dtype,
                        fmt::join(entry.shape, ","), entry.begin, entry.end);
  }
  text += '}';
  text.resize(base::round_up(text.size(), sizeof(uint64_t)), ' ');
  std::vector<uint8_t> bytes(sizeof(uint64_t) + text.size());
  base::store<uint64_t>(bytes.data(), text.size());
  std::ranges::copy(text, bytes.begin() + sizeof(uint64_t));
  return bytes;
}

}  // namespace npuforge::safetensors
