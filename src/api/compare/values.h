// The elements of a tensor of any type, as numbers.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/tensor.h"

namespace npuforge::api {

/// Reads elements less their zero point, so that a real zero is 0 and an integer's step is 1.
class Values {
 public:
  /// `bytes` must outlive it.
  Values(const ir::Tensor& tensor, base::ByteView bytes);

  size_t size() const { return size_; }
  base::ByteView bytes() const { return bytes_; }

  double operator[](size_t index) const {
    if (width_ == 1) return by_byte_[bytes_[index]];
    return numeric::load_as_double(&bytes_[index * width_], type_) - zero_point_;
  }

  /// The size of one step, if these are the reference's values: see compare.h.
  double step() const;

 private:
  base::ByteView bytes_;
  ElementType type_;
  size_t width_;
  size_t size_;
  double zero_point_;
  std::array<double, 256> by_byte_{};
};

/// The ends of a quantised tensor's type, as `Values` reads them.
struct Rails {
  double low;
  double high;
};

/// It holds integers with one scale.
bool is_quantized(const ir::Tensor& tensor);
Rails rails_of(const ir::Tensor& quantized);

/// The length of the last dimension.
size_t channels_of(const ir::Tensor& tensor);

/// The smallest and the largest of some numbers, NaN aside.
struct Extent {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  double width() const { return low < high ? high - low : 0; }
};

}  // namespace npuforge::api
