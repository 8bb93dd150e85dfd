#include "apps/cli/app_files.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "formats/image/image.h"
#include "formats/npy/npy.h"
#include "npuforge/io.h"

namespace npuforge::cli {
namespace {

constexpr int kChannelCounts[] = {4, 3, 1};

/// ".png", in lower case.
std::string ending_of(const std::string& path) {
  const size_t dot = path.find_last_of("./");
  std::string ending = dot != path.npos && path[dot] == '.' ? path.substr(dot) : "";
  for (char& letter : ending)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return ending;
}

std::optional<image::Format> image_format(std::string_view ending) {
  if (ending == ".png") return image::Format::kPng;
  if (ending == ".jpg" || ending == ".jpeg") return image::Format::kJpeg;
  if (ending == ".bmp") return image::Format::kBmp;
  return std::nullopt;
}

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

std::optional<image::Format> image_format_of(const std::string& path) {
  return image_format(ending_of(path));
}

AppInput read_app_input(const std::string& path, const AppArgument& argument) {
  const TensorInfo& tensor = argument.tensor;
  const base::SharedBytes file = base::map_file(path);
  const bool is_raw = ending_of(path) == ".bin";
  if (!is_raw && image::is_image(file.view()))
    return base::within(path, [&] { return from_image(file.view(), tensor); });
  if (argument.is_declared || (!is_raw && !npy::is_npy(file.view())))
    return {read_input(path, tensor)};
  return base::within(path, [&] {
    return from_bytes(is_raw ? file.view() : npy::read(file).constant.view(), tensor);
  });
}

AppOutput::AppOutput(std::string path, TensorInfo tensor, const std::optional<Picture>& like)
    : path_(std::move(path)), ending_(ending_of(path_)), tensor_(std::move(tensor)) {
  if (ending_ == ".npy" || ending_ == ".bin") return;
  if (!image_format(ending_))
    base::reject("{}: name an output .png, .jpg, .bmp, .npy or .bin", path_);
  picture_ = declared_picture(tensor_);
  if (!picture_ && like) picture_ = picture_filling(tensor_, like->rows, like->columns);
  if (!picture_ && tensor_.shape.size() == 2)
    picture_ = picture_filling(tensor_, tensor_.shape[0], tensor_.shape[1]);
  if (!picture_)
    base::reject("{}: the output '{}' is {}, which is no image; name the file .npy or .bin", path_,
                 tensor_.name, tensor_.type_and_shape());
}

void AppOutput::write(std::span<const uint8_t> bytes) const {
  if (ending_ == ".npy") return write_npy(path_, tensor_, bytes);
  std::vector<uint8_t> encoded;
  if (const std::optional<image::Format> format = image_format(ending_); format && picture_) {
    encoded = base::within(path_, [&] { return encode(without_alpha(*picture_, bytes), *format); });
    bytes = encoded;
  }
  if (const size_t slash = path_.rfind('/'); slash != path_.npos)
    base::make_folder(path_.substr(0, slash + 1));
  base::write_file(path_, {bytes});
}

}  // namespace npuforge::cli
