#include "fuzz/llm/inputs.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/file.h"
#include "formats/json/json.h"
#include "formats/safetensors/safetensors.h"
#include "fuzz/fuzzing.h"

namespace npuforge::fuzz {
namespace {

/// Larger models only take longer.
constexpr double kMostPayloadBytes = 1 << 19;

double bytes_per_element(std::string_view dtype) {
  // The legacy tiles state their matrix's shape, and spend five bits on a weight.
  if (dtype == "Q4NX") return 5.0 / 8;
  return dtype.ends_with("32") ? 4 : dtype.ends_with("16") ? 2 : 1;
}

}  // namespace

std::string_view take_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find('\0'));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

Folder::Folder(const std::string& name) {
  static const std::filesystem::path scratch =
      std::filesystem::path(scratch_file("empty", {})).parent_path();
  path_ = scratch / name;
  base::make_folder(path_);
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Folder::write(const std::string& name, std::string_view contents) const {
  if (!contents.empty()) std::ofstream(path_ / name, std::ios::binary) << contents;
}

std::string repeated(std::string_view pattern, size_t size) {
  std::string bytes(pattern);
  while (!bytes.empty() && bytes.size() < size) bytes += bytes;
  bytes.resize(size);
  return bytes;
}

std::string lay_out(std::string_view tensors, std::string_view pattern) {
  const nlohmann::ordered_json listing = json::parse_object(tensors);
  std::vector<safetensors::Entry> entries;
  uint64_t end = 0;
  for (auto tensor = listing.begin(); tensor != listing.end(); ++tensor) {
    safetensors::Entry entry{.name = tensor.key(), .begin = end};
    double elements = 1;
    for (const nlohmann::ordered_json& item : *tensor) {
      if (item.is_string()) entry.dtype = item.get<std::string>();
      if (!item.is_number_integer()) continue;
      elements *= static_cast<double>(entry.shape.emplace_back(item.get<int64_t>()));
    }
    const double total = static_cast<double>(end) + elements * bytes_per_element(entry.dtype);
    if (!(elements >= 0 && total <= kMostPayloadBytes)) base::reject("too large to be worth it");
    entry.end = end = static_cast<uint64_t>(total);
    entries.push_back(std::move(entry));
  }
  return std::string(base::text_of(safetensors::write_header(entries))) + repeated(pattern, end);
}

void expect(bool holds, const char* promise) {
  if (holds) return;
  fmt::print(stderr, "broken promise: {}\n", promise);
  std::abort();
}

}  // namespace npuforge::fuzz
