#include "apps/cli/app_files.h"

#include <algorithm>

#include "apps/cli/output_files.h"
#include "base/error.h"
#include "base/file.h"
#include "base/file_names.h"
#include "formats/image/image.h"
#include "formats/npy/npy.h"
#include "npuforge/io.h"

namespace npuforge::cli {
namespace {

constexpr int kChannelCounts[] = {4, 3, 1};

std::optional<Picture> declared_picture(const TensorInfo& tensor) {
  const std::vector<int32_t>& shape = tensor.shape;
  if (tensor.type != ElementType::kUint8 || shape.size() != 3 ||
      std::ranges::count(kChannelCounts, shape[2]) == 0)
    return std::nullopt;
  return Picture{shape[0], shape[1], shape[2]};
}

/// A picture of so many rows and columns that has just the tensor's bytes.
std::optional<Picture> picture_filling(const TensorInfo& tensor, int rows, int columns) {
  // Riallto's applications declare a pixel of RGBA as four uint8, or as one word.
  const bool is_word = tensor.type == ElementType::kUint32 || tensor.type == ElementType::kInt32;
  for (const int channels : kChannelCounts)
    if ((tensor.type == ElementType::kUint8 || (is_word && channels == 4)) &&
        tensor.bytes() == size_t{1} * rows * columns * channels)
      return Picture{rows, columns, channels};
  return std::nullopt;
}

AppInput from_image(base::ByteView file, const TensorInfo& tensor) {
  if (const std::optional<Picture> picture = declared_picture(tensor)) {
    image::Image decoded = image::decode(file, picture->channels);
    if (decoded.rows != picture->rows || decoded.columns != picture->columns)
      decoded = image::resize(decoded, picture->rows, picture->columns);
    return {std::move(decoded.pixels), picture};
  }
  image::Image rgba = image::decode(file, 4);
  const std::optional<Picture> picture = picture_filling(tensor, rgba.rows, rgba.columns);
  if (!picture)
    base::reject(
        "an image of {}x{} does not fill the input '{}', {}, as gray, RGB or RGBA; resize it, or "
        "give a .npy array",
        rgba.columns, rgba.rows, tensor.name, tensor.type_and_shape());
  if (picture->channels == 4) return {std::move(rgba.pixels), picture};
  return {image::decode(file, picture->channels).pixels, picture};
}

/// Without a declaration, only the bytes count.
AppInput from_bytes(base::ByteView bytes, const TensorInfo& tensor) {
  if (bytes.size() < tensor.bytes())
    base::reject("this holds {} bytes, but the sequence reads {} of '{}'", bytes.size(),
                 tensor.bytes(), tensor.name);
  return {{bytes.begin(), bytes.end()}};
}

image::Image without_alpha(const Picture& picture, base::ByteView bytes) {
  image::Image opaque{picture.rows, picture.columns, std::min(picture.channels, 3)};
  opaque.pixels.resize(bytes.size() / picture.channels * opaque.channels);
  for (size_t pixel = 0; pixel < bytes.size() / picture.channels; ++pixel)
    std::copy_n(&bytes[pixel * picture.channels], opaque.channels,
                &opaque.pixels[pixel * opaque.channels]);
  return opaque;
}

}  // namespace

AppInput read_app_input(const std::string& path, const AppArgument& argument) {
  const TensorInfo& tensor = argument.tensor;
  const base::SharedBytes file = base::map_file(path);
  const bool is_raw = base::has_ending(path, ".bin");
  if (!is_raw && image::is_image(file.view()))
    return base::within(path, [&] { return from_image(file.view(), tensor); });
  if (argument.is_declared || (!is_raw && !npy::is_npy(file.view())))
    return {read_input(path, tensor)};
  return base::within(path, [&] {
    return from_bytes(is_raw ? file.view() : npy::read(file).constant.view(), tensor);
  });
}

AppOutput::AppOutput(std::string path, TensorInfo tensor, const std::optional<Picture>& like)
    : path_(std::move(path)), tensor_(std::move(tensor)) {
  if (base::has_ending(path_, ".npy") || base::has_ending(path_, ".bin")) return;
  if (!image_format_of(path_))
    base::reject("{}: name an output .png, .jpg, .bmp, .npy or .bin", path_);
  picture_ = declared_picture(tensor_);
  if (!picture_ && like) picture_ = picture_filling(tensor_, like->rows, like->columns);
  if (!picture_ && tensor_.shape.size() == 2)
    picture_ = picture_filling(tensor_, tensor_.shape[0], tensor_.shape[1]);
  if (!picture_)
    base::reject("{}: the output '{}' is {}, which is no image; name the file .npy or .bin", path_,
                 tensor_.name, tensor_.type_and_shape());
}

void AppOutput::write(base::Drafts& files, std::span<const uint8_t> bytes) const {
  if (base::has_ending(path_, ".npy")) return add_array(files, path_, tensor_, bytes);
  const std::optional<image::Format> format = image_format_of(path_);
  if (!format || !picture_) return files.add(path_, {bytes});
  files.add(path_, {base::within(
                       path_, [&] { return encode(without_alpha(*picture_, bytes), *format); })});
}

}  // namespace npuforge::cli
