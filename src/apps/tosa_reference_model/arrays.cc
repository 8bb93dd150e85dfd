#include "apps/tosa_reference_model/arrays.h"

#include <algorithm>

#include "base/download.h"
#include "base/error.h"
#include "formats/npy/npy.h"
#include "numeric/values.h"

namespace npuforge::tosa_command {
namespace {

using enum ElementType;

/// NumPy lacks bfloat16 and the 8-bit floats, so files hold their bits under other names.
bool holds_the_bits_of(ElementType stored, ElementType wanted) {
  if (wanted == kBfloat16) return stored == kBfloat16 || stored == kUint16;
  if (wanted == kFloat8E4m3 || wanted == kFloat8E5m2)
    return size_of(stored) == 1 && stored != kBool && stored != kInt8;
  return stored == wanted;
}

/// An int8 or int16 may also be given as the unsigned number that a RESCALE reads it as.
std::vector<uint8_t> convert_integers(const ir::Tensor& array, ElementType type) {
  // ml_dtypes saves an int4 as a raw byte, whose upper half is zero.
  const bool nibbles = type == kInt4 && array.type == kFloat8E4m3;
  std::vector<int64_t> values(array.elements());
  numeric::load_values(nibbles ? kUint8 : array.type, array.constant.data(), values.size(),
                       values.data());
  numeric::IntegerRange range = numeric::range_of(type);
  if (type == kInt8 || type == kInt16) range.highest = 2 * range.highest + 1;
  for (int64_t& value : values) {
    if (nibbles) value = ((value & 0xF) ^ 8) - 8;
    if (!range.contains(value)) base::reject("it holds {}, which is no {}", value, name_of(type));
  }
  std::vector<uint8_t> bytes(values.size() * size_of(type));
  numeric::store_values(type, values.data(), values.size(), bytes.data());
  return bytes;
}

/// Files from before TOSA 1.0 hold the narrow floats as float32, and precise mode writes float64.
std::vector<uint8_t> convert_floats(const ir::Tensor& array, ElementType type) {
  std::vector<uint8_t> bytes = numeric::convert_values(array.type, array.constant.view(), type);
  for (int64_t i = 0, count = array.elements(); i < count; ++i) {
    const auto given = numeric::load_value<double>(array.type, array.constant.data(), i);
    if (given == given && given != numeric::load_value<double>(type, bytes.data(), i))
      base::reject("it is {} and holds {}, which is no {}", name_of(array.type), given,
                   name_of(type));
  }
  return bytes;
}

base::SharedBytes decode(const ir::Tensor& array, const TensorInfo& tensor) {
  const int64_t count = ir::element_count(tensor.shape);
  if (array.elements() != count)
    base::reject("it has {} elements, but '{}' is {}", array.elements(), tensor.name,
                 tensor.type_and_shape());
  if (holds_the_bits_of(array.type, tensor.type)) return array.constant;
  const bool is_float =
      numeric::is_float(array.type) && !(tensor.type == kInt4 && array.type == kFloat8E4m3);
  if (is_float != numeric::is_float(tensor.type))
    base::reject("it is {}, but '{}' is {}", name_of(array.type), tensor.name,
                 tensor.type_and_shape());
  return base::SharedBytes(is_float ? convert_floats(array, tensor.type)
                                    : convert_integers(array, tensor.type));
}

}  // namespace

base::SharedBytes read_array(const std::string& path, const TensorInfo& tensor) {
  const base::SharedBytes file = base::map_download(path);
  return base::within(path, [&] { return decode(npy::read(file), tensor); });
}

void write_array(base::Drafts& files, const std::string& path, const TosaGraph::Value& value) {
  files.add(path,
            {base::bytes_of(npy::header(value.tensor.type, value.tensor.shape)), value.bytes});
}

}  // namespace npuforge::tosa_command
