// Files into and out of the buffers of an XDNA application.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/drafts.h"
#include "npuforge/dataflow.h"

namespace npuforge::cli {

/// How the bytes of a buffer are a picture.
struct Picture {
  int rows = 0;
  int columns = 0;
  int channels = 0;
};

struct AppInput {
  std::vector<uint8_t> bytes;
  std::optional<Picture> picture;  ///< if the file was an image
};

/// From a .npy array, a raw .bin file or an image. An image is stretched to a buffer that is
/// declared as [rows, columns, 1, 3 or 4]; any other it must fill as gray, RGB or RGBA.
AppInput read_app_input(const std::string& path, const AppArgument& argument);

/// A file to write. Making one checks that the output can take that form, before anything runs.
class AppOutput {
 public:
  /// The name's ending gives the kind of file. An output whose shape is no picture's takes the rows
  /// and columns of `like`.
  AppOutput(std::string path, TensorInfo tensor, const std::optional<Picture>& like);

  /// Images are written without alpha, which AMD's applications leave at 0.
  void write(base::Drafts& files, std::span<const uint8_t> bytes) const;

 private:
  std::string path_;
  TensorInfo tensor_;
  std::optional<Picture> picture_;
};

}  // namespace npuforge::cli
