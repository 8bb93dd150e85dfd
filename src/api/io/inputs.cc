#include <algorithm>
#include <cmath>

#include "base/download.h"
#include "base/error.h"
#include "base/file.h"
#include "base/file_names.h"
#include "formats/image/image.h"
#include "formats/npy/npy.h"
#include "npuforge/io.h"
#include "npuforge/vision.h"
#include "numeric/values.h"

namespace npuforge {
namespace {

std::vector<uint8_t> converted(base::ByteView values, ElementType type, const TensorInfo& input) {
  if (type == input.type || !input.raw) return {values.begin(), values.end()};
  std::vector<uint8_t> floats(input.bytes());
  numeric::decode_to_float32({type}, values.data(), input.elements(), floats.data());
  return floats;
}

/// int4 and int48 are held in more bits than they have.
std::vector<uint8_t> in_range(std::vector<uint8_t> bytes, const TensorInfo& input) {
  if (input.type != ElementType::kInt4 && input.type != ElementType::kInt48) return bytes;
  for (size_t i = 0; i < bytes.size() / size_of(input.type); ++i) {
    const auto value = numeric::load_value<int64_t>(input.type, bytes.data(), i);
    if (!numeric::range_of(input.type).contains(value))
      base::reject("it holds {}, but the input '{}' is {}", value, input.name,
                   input.type_and_shape());
  }
  return bytes;
}

std::vector<uint8_t> from_array(const ir::Tensor& array, const TensorInfo& input) {
  ir::Shape batched = array.shape;
  batched.insert(batched.begin(), 1);
  // NumPy lacks some types, whose files then have another's name.
  const bool has_the_type = npy::header(array.type, {}) == npy::header(input.type, {}) ||
                            array.type == input.value_type();
  if ((!has_the_type && !input.raw) || (array.shape != input.shape && batched != input.shape)) {
    base::reject("this array is {}{}, but the input '{}' is {}; save it with that type and shape",
                 name_of(array.type), ir::to_string(array.shape), input.name,
                 input.type_and_shape());
  }
  return converted(array.constant.view(), array.type, input);
}

std::vector<uint8_t> from_raw(base::ByteView file, const TensorInfo& input) {
  if (input.raw && file.size() == input.elements())
    return converted(file, ElementType::kUint8, input);
  if (file.size() != input.bytes()) {
    base::refuse_failed_download(file);
    base::reject("this file has {} bytes, but the input '{}' is {}, which is {} bytes", file.size(),
                 input.name, input.type_and_shape(), input.bytes());
  }
  return {file.begin(), file.end()};
}

float per_channel(const std::vector<float>& values, size_t channel, size_t channels,
                  float otherwise) {
  if (values.empty()) return otherwise;
  if (values.size() != 1 && values.size() != channels) {
    base::reject("the input has {} channels, but the mean or the std has {} values", channels,
                 values.size());
  }
  return values[channel % values.size()];
}

/// The value that is stored for each pixel value of one channel.
std::vector<float> pixel_table(const TensorInfo& input, const ImageOptions& options, size_t channel,
                               size_t channels) {
  const bool is_float = numeric::is_float(input.type);
  const bool is_default = options.mean.empty() && options.deviation.empty();
  const float mean = per_channel(options.mean, channel, channels, 0);
  const float deviation =
      per_channel(options.deviation, channel, channels, is_default && !input.raw ? 255 : 1);
  if (!std::isfinite(mean) || !std::isnormal(deviation)) {
    base::reject("its pixels cannot be normalised with a mean of {} and a std of {}", mean,
                 deviation);
  }
  constexpr float kMostUnscaledDeviation = 16;  // leaves 16 levels
  if (!is_float && !is_default && input.scale == 0 &&
      std::abs(deviation) > kMostUnscaledDeviation) {
    base::reject(
        "the input '{}' is {} without a scale, so a std of {} would round its pixels away; leave "
        "out the mean and the std, or give a .npy array",
        input.name, input.type_and_shape(), deviation);
  }
  const int lowest = numeric::lowest_8_bit(input.value_type());
  std::vector<float> table(256);
  for (int pixel = 0; pixel < 256; ++pixel) {
    const double real = (pixel - double{mean}) / deviation;
    const double stored =
        std::round(input.scale == 0 ? real : real / input.scale) + input.zero_point;
    const double quantized =
        is_default ? pixel + lowest : std::clamp<double>(stored, lowest, lowest + 255);
    table[pixel] = static_cast<float>(is_float ? real : quantized);
  }
  return table;
}

std::vector<uint8_t> from_image(base::ByteView file, const TensorInfo& input,
                                const ImageOptions& options) {
  ir::Shape shape = image_shape(input);
  const bool is_planar = input.channels_first && shape.size() == 4;
  if (shape.size() == 3) shape.push_back(1);
  const bool is_float = numeric::is_float(input.type);
  if (shape.size() != 4 || shape[0] != 1 || shape[3] == 2 || shape[3] > 4 ||
      !(is_float || numeric::is_8_bit(input.type))) {
    base::reject(
        "this is an image, but the input '{}' is {}, not {} of uint8, int8 or floats; give a "
        ".npy array instead",
        input.name, input.type_and_shape(),
        is_planar ? "[1, 1, 3 or 4, rows, columns]" : "[1, rows, columns, 1, 3 or 4]");
  }
  const size_t channels = shape[3];
  const image::Image picture = image::resize(image::decode(file, shape[3]), shape[1], shape[2]);
  const size_t pixels = picture.pixels.size() / channels;
  const size_t size = size_of(input.type);
  std::vector<uint8_t> bytes(input.bytes());
  for (size_t channel = 0; channel < channels; ++channel) {
    const std::vector<float> table = pixel_table(input, options, channel, channels);
    const std::vector<uint8_t> stored =
        numeric::convert_values(ElementType::kFloat32, base::bytes_of(table), input.value_type());
    for (size_t pixel = 0; pixel < pixels; ++pixel) {
      const size_t place = is_planar ? channel * pixels + pixel : pixel * channels + channel;
      const uint8_t* value = &stored[picture.pixels[pixel * channels + channel] * size];
      std::copy_n(value, size, &bytes[place * size]);
    }
  }
  return bytes;
}

}  // namespace

std::vector<uint8_t> read_input(const std::string& path, const TensorInfo& input,
                                const ImageOptions& options) {
  const base::SharedBytes file = base::map_file(path);
  return base::within(path, [&] {
    // Raw bytes can start with anything, so only the name tells them.
    if (base::has_ending(path, ".bin")) return in_range(from_raw(file.view(), input), input);
    if (npy::is_npy(file.view())) return in_range(from_array(npy::read(file), input), input);
    if (image::is_image(file.view())) return from_image(file.view(), input, options);
    base::refuse_failed_download(file.view());
    base::reject(
        "this is not a .npy array or a PNG, JPEG or BMP image; name it .bin if it holds raw "
        "values");
  });
}

}  // namespace npuforge
