#include "kernels/general_convolution.h"

#include <type_traits>

#include "kernels/tap_runs.h"
#include "numeric/values.h"

namespace npuforge::kernels {
namespace {

using Form = GeneralConvolution::Form;

/// Sums in a double or an int64_t.
template <typename Wide>
class PlainConvolution {
 public:
  PlainConvolution(const GeneralConvolution& convolution, const ConvolutionOperands& operands)
      : c_(convolution), operands_(operands), taps_(volume(c_, &WindowAxis::taps)) {
    if constexpr (std::is_integral_v<Wide>) range_ = numeric::range_of(c_.output_type);
  }

  bool run() {
    uint8_t* output = operands_.output;
    for (int32_t batch = 0; batch < c_.batches; ++batch) {
      for (int32_t z = 0; z < c_.axes[0].output; ++z) {
        for (int32_t y = 0; y < c_.axes[1].output; ++y) {
          for (int32_t x = 0; x < c_.axes[2].output; ++x) {
            const std::array runs{taps_inside(c_, 0, z), taps_inside(c_, 1, y),
                                  taps_inside(c_, 2, x)};
            for (int32_t channel = 0; channel < c_.output_channels; ++channel) {
              const Wide value = output_value(batch, runs, channel);
              numeric::store_values(c_.output_type, &value, 1, output);
              output += size_of(c_.output_type);
            }
          }
        }
      }
    }
    return in_range_;
  }

 private:
  Wide output_value(size_t batch, const std::array<TapRun, 3>& runs, size_t channel) {
    const auto& [z, y, x] = runs;
    sum_ = 0;
    for (int64_t i = 0; i < z.count; ++i) {
      const size_t plane = batch * c_.axes[0].input + z.input + i * z.input_step;
      for (int64_t j = 0; j < y.count; ++j) {
        const size_t row = plane * c_.axes[1].input + y.input + j * y.input_step;
        const size_t tap_row = (z.tap + i * z.tap_step) * c_.axes[1].taps + y.tap + j * y.tap_step;
        for (int64_t k = 0; k < x.count; ++k) {
          add_tap(batch, row * c_.axes[2].input + x.input + k * x.input_step,
                  tap_row * c_.axes[2].taps + x.tap + k * x.tap_step, channel);
        }
      }
    }
    if (c_.biases > 0) {
      add(numeric::load_value<Wide>(c_.output_type, operands_.biases, channel % c_.biases));
    }
    if constexpr (std::is_floating_point_v<Wide>) sum_ = std::clamp<Wide>(sum_, c_.min, c_.max);
    return sum_;
  }

  void add_tap(size_t batch, size_t pixel, size_t tap, size_t channel) {
    const size_t inputs = c_.input_channels;
    const size_t outputs = c_.output_channels;
    if (c_.form == Form::kDepthwise) {
      return add_product(pixel * inputs + channel / (outputs / inputs), tap * outputs + channel);
    }
    for (size_t i = 0; i < inputs; ++i) {
      add_product(pixel * inputs + i, c_.form == Form::kMatrices
                                          ? (batch * inputs + i) * outputs + channel
                                          : (channel * taps_ + tap) * inputs + i);
    }
  }

  void add_product(size_t input_index, size_t weight_index) {
    const Wide input = numeric::load_value<Wide>(c_.input_type, operands_.input, input_index);
    const Wide weight = numeric::load_value<Wide>(c_.weight_type, operands_.weights, weight_index);
    add((input - operands_.input_zero_point) * (weight - operands_.weight_zero_point));
  }

  void add(Wide term) {
    if constexpr (std::is_integral_v<Wide>) {
      if (__builtin_add_overflow(sum_, term, &sum_) || !range_.contains(sum_)) in_range_ = false;
    } else {
      sum_ += term;
    }
  }

  const GeneralConvolution& c_;
  const ConvolutionOperands& operands_;
  size_t taps_;
  numeric::IntegerRange range_{};
  Wide sum_ = 0;
  bool in_range_ = true;
};

}  // namespace

bool convolve(const GeneralConvolution& convolution, const ConvolutionOperands& operands) {
  if (numeric::is_float(convolution.output_type)) {
    return PlainConvolution<double>(convolution, operands).run();
  }
  return PlainConvolution<int64_t>(convolution, operands).run();
}

}  // namespace npuforge::kernels
