#include "npuforge/array_spec.h"

#include <fmt/format.h>

#include "base/error.h"

namespace npuforge {

int64_t ArraySpec::bytes() const {
  constexpr int64_t kMaxBytes = int64_t{1} << 32;
  auto product = static_cast<int64_t>(size_of(type));
  for (const int64_t size : shape) {
    if (size < 1) base::reject("the array {} is empty", to_string());
    if (size > kMaxBytes / product || size > INT32_MAX)
      base::reject("the array {} is too large; the limit is 4 GiB", to_string());
    product *= size;
  }
  return product;
}

std::string ArraySpec::to_string() const {
  return fmt::format("{}[{}]", name_of(type), fmt::join(shape, ","));
}

}  // namespace npuforge
