#include "fuzz/npu/parts.h"

#include <algorithm>

namespace npuforge::fuzz {

std::vector<std::vector<uint8_t>> split_parts(base::ByteView input, size_t least) {
  constexpr std::string_view kMarker = "<<part>>";
  std::vector<std::vector<uint8_t>> parts;
  while (!input.empty()) {
    const size_t end = std::min(base::text_of(input).find(kMarker), input.size());
    parts.push_back(base::values_of<uint8_t>(input.first(end)));
    input = input.subspan(std::min(end + kMarker.size(), input.size()));
  }
  parts.resize(std::max(parts.size(), least));
  return parts;
}

}  // namespace npuforge::fuzz
