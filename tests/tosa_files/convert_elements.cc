// convert_elements FROM TO INPUT OUTPUT converts a file of elements between two types, by way of
// float64. From float32 to a narrower float it takes the direct way.
#include <cstdio>

#include "base/file.h"
#include "numeric/convert.h"
#include "numeric/values.h"

int main(int count, char** words) {
  using namespace npuforge;
  const auto from = count == 5 ? numeric::element_type_named(words[1]) : std::nullopt;
  const auto to = count == 5 ? numeric::element_type_named(words[2]) : std::nullopt;
  if (!from || !to) {
    std::fputs("usage: convert_elements FROM TO INPUT OUTPUT\n", stderr);
    return 2;
  }
  const base::SharedBytes input = base::map_file(words[3]);
  std::vector<double> values(input.size() / size_of(*from));
  std::vector<uint8_t> output(values.size() * size_of(*to));
  if (*from == ElementType::kFloat32 && numeric::is_float(*to)) {
    numeric::encode_from_float32({*to}, input.data(), values.size(), output.data());
  } else {
    numeric::load_values(*from, input.data(), values.size(), values.data());
    numeric::store_values(*to, values.data(), values.size(), output.data());
  }
  base::write_file(words[4], {output});
  return 0;
}
