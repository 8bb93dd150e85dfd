#include "api/compare/values.h"

namespace npuforge::api {

Values::Values(const ir::Tensor& tensor, base::ByteView bytes)
    : bytes_(bytes),
      type_(tensor.type),
      width_(size_of(type_)),
      size_(bytes.size() / width_),
      zero_point_(is_quantized(tensor) ? tensor.zero_point() : 0) {
  for (size_t byte = 0; width_ == 1 && byte < by_byte_.size(); ++byte) {
    const auto stored = static_cast<uint8_t>(byte);
    by_byte_[byte] = numeric::load_as_double(&stored, type_) - zero_point_;
  }
}

double Values::step() const {
  if (!numeric::is_float(type_)) return 1;
  // With zero, as a quantised range has it, so that a single value has a step too.
  Extent extent{0, 0};
  for (size_t i = 0; i < size_; ++i) {
    if (const double value = (*this)[i]; std::isfinite(value)) extent.include(value);
  }
  return (extent.width() > 0 ? extent.width() : 1) / 255;
}

bool is_quantized(const ir::Tensor& tensor) {
  return tensor.quantization.per_tensor() && !numeric::is_float(tensor.type);
}

Rails rails_of(const ir::Tensor& quantized) {
  const auto [lowest, highest] = numeric::range_of(quantized.type);
  return {static_cast<double>(lowest) - quantized.zero_point(),
          static_cast<double>(highest) - quantized.zero_point()};
}

size_t channels_of(const ir::Tensor& tensor) {
  return tensor.shape.empty() ? 1 : tensor.shape.back();
}

}  // namespace npuforge::api
