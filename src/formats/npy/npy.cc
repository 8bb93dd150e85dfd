#include "formats/npy/npy.h"

#include <algorithm>
#include <charconv>

#include "base/arithmetic.h"
#include "base/error.h"

namespace npuforge::npy {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// The header is a Python dictionary. This returns its text from the value of `key` onwards.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find_first_not_of(": ", colon);
  if (start == std::string_view::npos) base::reject("the .npy header has no '{}'", key);
  return header.substr(start);
}

/// The types that NumPy lacks are raw bits, under the codes that TOSA's tools expect.
std::string type_code(const numeric::TypeTraits& traits) {
  if (traits.type == ElementType::kBfloat16) return "V2";
  if (traits.type == ElementType::kFloat8E4m3) return "V1";
  if (traits.type == ElementType::kFloat8E5m2) return "u1";
  return fmt::format("{}{}", static_cast<char>(traits.category), traits.bytes);
}

/// `descr` is what follows the opening quote: byte order, type code, closing quote.
ElementType parse_type(std::string_view descr) {
  descr = descr.substr(0, descr.find_first_of("'\""));
  if (descr.ends_with("f1")) return ElementType::kFloat8E5m2;  // as ml_dtypes saves it
  for (const numeric::TypeTraits& traits : numeric::element_types()) {
    if (!descr.empty() && descr.substr(1) == type_code(traits)) return traits.type;
  }
  base::reject("the .npy element type '{}' is not supported; save a plain numeric array",
               base::printable(descr.substr(0, 20)));
}

ir::Shape parse_shape(std::string_view text) {
  ir::Shape shape;
  while (!text.empty() && text.front() != ')' && shape.size() <= ir::kMaxRank) {
    if (std::string_view("(, L").find(text.front()) != std::string_view::npos) {
      text.remove_prefix(1);
      continue;
    }
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc()) base::reject("the .npy header's shape is unreadable or too large");
    text = {end, text.end()};
  }
  return shape;
}

/// Copies elements into row order and little-endian.
std::vector<uint8_t> normalized(const ir::Tensor& stored, bool column_order, bool big_endian) {
  const size_t size = size_of(stored.type);
  std::vector<uint8_t> bytes(stored.bytes());
  for (size_t index = 0; index < bytes.size() / size; ++index) {
    size_t source = index;
    if (column_order) {
      source = 0;
      for (size_t axis = stored.shape.size(), rest = index; axis-- > 0;
           rest /= stored.shape[axis]) {
        source = source * stored.shape[axis] + rest % stored.shape[axis];
      }
    }
    uint8_t* element = &bytes[index * size];
    std::copy_n(stored.constant.data() + source * size, size, element);
    if (big_endian) std::reverse(element, element + size);
  }
  return bytes;
}

}  // namespace

bool is_npy(base::ByteView file) { return base::text_of(file).starts_with(kMagic); }

ir::Tensor read(const base::SharedBytes& file) {
  if (!is_npy(file.view())) base::reject("this is not a .npy file; write one with numpy.save");
  base::ByteReader reader(file.view());
  reader.take(kMagic.size(), "the magic");
  const uint8_t major_version = reader.take(2, "the version")[0];
  const uint32_t header_size = major_version == 1 ? reader.read<uint16_t>("the header's size")
                                                  : reader.read<uint32_t>("the header's size");
  const std::string_view text = base::text_of(reader.take(header_size, "the header"));

  const std::string_view descr = value_of(text, "descr").substr(1);
  ir::Tensor array{.type = parse_type(descr), .shape = parse_shape(value_of(text, "shape"))};
  array.constant = file.share(reader.take(array.bytes(), "the array"));
  const bool column_order = value_of(text, "fortran_order").starts_with("True");
  const bool big_endian = descr.starts_with('>');
  if (column_order || big_endian) {
    array.constant = base::SharedBytes(normalized(array, column_order, big_endian));
  }
  return array;
}

std::string header(ElementType type, const ir::Shape& shape) {
  std::string sizes;
  for (const int32_t size : shape) sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", size);
  const std::string code = type_code(numeric::traits_of(type));
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 size_of(type) == 1 && code != "V1" ? '|' : '<', code, sizes,
                                 shape.size() == 1 ? "," : "");
  // The elements start on a multiple of 64, after a line feed.
  const size_t preamble = kMagic.size() + 4;
  text.resize(base::round_up(preamble + text.size() + 1, 64) - preamble - 1, ' ');
  text += '\n';
  const std::string version_and_size{1, 0, static_cast<char>(text.size()),
                                     static_cast<char>(text.size() >> 8)};
  return std::string(kMagic) + version_and_size + text;
}

}  // namespace npuforge::npy
