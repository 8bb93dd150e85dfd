// Between the caller's memory and a Session's tensors, which have the file's types. Both converters
// allocate when they are made, so that a bound tensor costs a run no allocation.
#pragma once

#include <optional>
#include <vector>

#include "apps/librknnrt/loaded_model.h"
#include "base/bytes.h"
#include "kernels/blocked_layout.h"
#include "rknn_api.h"

namespace npuforge::rknnrt {

/// How the caller holds a tensor.
struct Form {
  ElementType type = ElementType::kUint8;
  rknn_tensor_format format = RKNN_TENSOR_UNDEFINED;
  uint32_t row_pixels = 0;  ///< 0: the width
  uint32_t plane_rows = 0;  ///< 0: the height
  bool normalized = false;  ///< of an input: its values are the stored ones, in the file's type

  bool operator==(const Form&) const = default;
};

/// Where the elements of a Form are.
struct Arrangement {
  Arrangement(const ModelPort& port, bool is_input, const Form& form);

  size_t element_bytes;
  size_t bytes;
  kernels::DenseOrder order;                     ///< of the port's tensor
  std::optional<kernels::BlockedLayout> layout;  ///< nothing if the order is the same
};

class InputConverter {
 public:
  /// `port` must outlive this.
  InputConverter(const ModelPort& port, const Form& form);

  const Form& form() const { return form_; }
  size_t bytes() const { return arrangement_.bytes; }
  void convert(const uint8_t* from, base::ByteSpan input);

 private:
  void normalize(const uint8_t* values, size_t count, uint8_t* stored);

  const ModelPort& port_;
  Form form_;
  Arrangement arrangement_;
  std::vector<uint8_t> gathered_;
  std::vector<float> floats_;
  std::vector<uint8_t> table_;  ///< for 8-bit values: [value][channel], already converted
  /// For a model that takes NCHW: that layout, and the converted values before they are put in it.
  std::optional<kernels::BlockedLayout> planes_;
  std::vector<uint8_t> pixels_;
};

class OutputConverter {
 public:
  OutputConverter(const ModelPort& port, const Form& form);

  size_t bytes() const { return arrangement_.bytes; }
  void convert(base::ByteView output, uint8_t* to);

 private:
  const ModelPort& port_;
  Form form_;
  Arrangement arrangement_;
  std::vector<uint8_t> floats_;
  std::vector<uint8_t> converted_;
};

}  // namespace npuforge::rknnrt
