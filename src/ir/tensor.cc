#include "ir/tensor.h"

#include <algorithm>
#include "base/error.h"

namespace npuforge::ir {

int64_t element_count(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    base::reject("{} dimensions are more than the limit of {}", shape.size(), kMaxRank);
  }
  int64_t count = 1;
  for (const int32_t size : shape) {
    if (size < 1) base::reject("the shape {} has an empty or unknown dimension", to_string(shape));
    count *= size;
    if (count > kMaxElements) {
      base::reject("the shape {} has more than the limit of {} elements", to_string(shape),
                   kMaxElements);
    }
  }
  return count;
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  // What a damaged file gives for a shape can be as long as the file.
  const size_t shown = std::min(shape.size(), 2 * kMaxRank);
  for (size_t i = 0; i < shown; ++i) text += (i > 0 ? "," : "") + std::to_string(shape[i]);
  return text + (shown < shape.size() ? ",...]" : "]");
}

}  // namespace npuforge::ir
