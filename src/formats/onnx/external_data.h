// The files beside a model that hold its tensors.
#pragma once

#include <map>
#include <string>

#include "formats/onnx/importer.h"
#include "formats/onnx/model_file.h"

namespace npuforge::onnx {

class ExternalData {
 public:
  explicit ExternalData(Origin origin) : origin_(std::move(origin)) {}

  /// The `size` bytes of an external tensor, mapped. An Error if they are missing, or lie outside
  /// the model's folder.
  base::SharedBytes read(const StoredTensor& tensor, size_t size);

  /// Of the files that were opened so far.
  size_t mapped_bytes() const { return mapped_bytes_; }

 private:
  std::string resolve(std::string_view location) const;

  Origin origin_;
  std::map<std::string, base::SharedBytes> files_;  ///< by their real paths
  size_t mapped_bytes_ = 0;
};

}  // namespace npuforge::onnx
