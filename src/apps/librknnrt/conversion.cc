#include "apps/librknnrt/conversion.h"

#include <algorithm>

#include "apps/librknnrt/refusal.h"
#include "base/arithmetic.h"
#include "numeric/convert.h"
#include "numeric/values.h"

namespace npuforge::rknnrt {
namespace {

using kernels::DenseOrder;

numeric::Encoding encoding_of(const TensorInfo& tensor) {
  return {tensor.type, tensor.scale == 0 ? 1 : tensor.scale, tensor.zero_point};
}

size_t normalized_channels(const ModelPort& port) { return std::max<size_t>(port.means.size(), 1); }

template <size_t kBytes>
void look_up(const uint8_t* table, size_t channels, const uint8_t* values, size_t count,
             uint8_t* stored) {
  for (size_t channel = 0; channel < channels; ++channel) {
    for (size_t i = channel; i < count; i += channels) {
      std::memcpy(stored + i * kBytes, table + (values[i] * channels + channel) * kBytes, kBytes);
    }
  }
}

}  // namespace

Arrangement::Arrangement(const ModelPort& port, bool is_input, const Form& form)
    : element_bytes(size_of(form.type)), bytes(port.tensor.elements() * element_bytes) {
  const std::vector<int32_t>& shape = port.tensor.shape;
  const bool is_image = shape.size() == 4;
  const bool channels_last = is_image && (is_input || !port.channels_first);
  order = channels_last ? DenseOrder::kChannelsLast : DenseOrder::kChannelsFirst;
  kernels::BlockedLayout blocks;
  if (form.format == RKNN_TENSOR_NC1HWC2 && port.native) {
    blocks = {port.native->images, port.native->channels, port.native->rows, port.native->columns,
              port.native->block_channels};
  } else if (is_image && (form.format == RKNN_TENSOR_NHWC || form.format == RKNN_TENSOR_NCHW)) {
    blocks = channels_last ? kernels::BlockedLayout{shape[0], shape[3], shape[1], shape[2]}
                           : kernels::BlockedLayout{shape[0], shape[1], shape[2], shape[3]};
    blocks.block_channels = form.format == RKNN_TENSOR_NHWC ? blocks.channels : 1;
  } else if (form.format == RKNN_TENSOR_NC1HWC2 ||
             static_cast<unsigned>(form.format) >= RKNN_TENSOR_FORMAT_MAX) {
    throw Refusal(RKNN_ERR_PARAM_INVALID, "'{}' has no form {}", port.tensor.name,
                  get_format_string(form.format));
  } else {
    return;
  }

  const double row_bytes =
      static_cast<double>(form.row_pixels != 0 ? form.row_pixels : blocks.columns) *
      blocks.block_channels * element_bytes;
  const double block_bytes = row_bytes * (form.plane_rows != 0 ? form.plane_rows : blocks.rows);
  const double image_bytes = block_bytes * base::ceil_div(blocks.channels, blocks.block_channels);
  if (image_bytes <= INT32_MAX) {
    blocks.row_bytes = static_cast<int32_t>(row_bytes);
    blocks.block_bytes = static_cast<int32_t>(block_bytes);
    blocks.image_bytes = static_cast<int32_t>(image_bytes);
  }
  if (!blocks.is_valid(element_bytes)) {
    throw Refusal(RKNN_ERR_PARAM_INVALID, "w_stride {} and h_stride {} do not suit '{}'",
                  form.row_pixels, form.plane_rows, port.tensor.name);
  }
  const bool same_order =
      blocks.block_channels == (order == DenseOrder::kChannelsLast ? blocks.channels : 1);
  if (!same_order || static_cast<size_t>(blocks.bytes()) != bytes) layout = blocks;
  bytes = blocks.bytes();
}

InputConverter::InputConverter(const ModelPort& port, const Form& form)
    : port_(port), form_(form), arrangement_(port, true, form) {
  if (arrangement_.layout) gathered_.resize(port.tensor.elements() * size_of(form.type));
  if (port.channels_first) {
    planes_ = Arrangement(port, true, {port.tensor.type, RKNN_TENSOR_NCHW}).layout;
    if (planes_) pixels_.resize(port.tensor.bytes());
  }
  if (form.normalized) return;
  const size_t channels = normalized_channels(port);
  floats_.resize(256 * channels);
  if (size_of(form.type) != 1 || size_of(port.tensor.type) > 2) return;
  std::vector<uint8_t> every_value(256 * channels);
  for (size_t i = 0; i < every_value.size(); ++i) every_value[i] = i / channels;
  table_.resize(every_value.size() * size_of(port.tensor.type));
  normalize(every_value.data(), every_value.size(), table_.data());
}

void InputConverter::normalize(const uint8_t* values, size_t count, uint8_t* stored) {
  const ElementType type = port_.tensor.type;
  if (port_.spans_range && numeric::is_8_bit(form_.type)) {
    for (size_t i = 0; i < count; ++i) stored[i] = values[i] ^ (form_.type == type ? 0 : 0x80);
    return;
  }
  const bool keeps_values = port_.tensor.scale == 0 && port_.means.empty();
  if (keeps_values && form_.type == type) {
    std::copy_n(values, count * size_of(type), stored);
    return;
  }
  if (keeps_values && !numeric::is_float(form_.type) && !numeric::is_float(type)) {
    for (size_t i = 0; i < count; ++i) {  // token ids need not fit a float
      const auto value = numeric::load_value<double>(form_.type, values, i);
      numeric::store_values(type, &value, 1, stored + i * size_of(type));
    }
    return;
  }
  auto* floats = reinterpret_cast<uint8_t*>(floats_.data());
  for (size_t start = 0; start < count; start += floats_.size()) {
    const size_t length = std::min(floats_.size(), count - start);
    numeric::decode_to_float32({form_.type}, values + start * size_of(form_.type), length, floats);
    for (size_t channel = 0; channel < port_.means.size(); ++channel) {
      for (size_t i = channel; i < length; i += port_.means.size())
        floats_[i] = (floats_[i] - port_.means[channel]) / port_.deviations[channel];
    }
    numeric::encode_from_float32(encoding_of(port_.tensor), floats, length,
                                 stored + start * size_of(port_.tensor.type));
  }
}

void InputConverter::convert(const uint8_t* from, base::ByteSpan input) {
  if (const auto& layout = arrangement_.layout) {
    kernels::from_blocks(*layout, arrangement_.order, arrangement_.element_bytes, from,
                         gathered_.data());
    from = gathered_.data();
  }
  const size_t stored_bytes = size_of(port_.tensor.type);
  uint8_t* stored = planes_ ? pixels_.data() : input.data();
  if (form_.normalized) {
    std::copy_n(from, input.size(), stored);
  } else if (table_.empty()) {
    normalize(from, input.size() / stored_bytes, stored);
  } else {
    (stored_bytes == 1 ? look_up<1> : look_up<2>)(table_.data(), normalized_channels(port_), from,
                                                  input.size() / stored_bytes, stored);
  }
  if (planes_)
    kernels::to_blocks(*planes_, DenseOrder::kChannelsLast, stored_bytes, stored, input.data());
}

OutputConverter::OutputConverter(const ModelPort& port, const Form& form)
    : port_(port), form_(form), arrangement_(port, false, form) {
  if (form.type == port.tensor.type) return;
  floats_.resize(port.tensor.elements() * sizeof(float));
  if (form.type != ElementType::kFloat32)
    converted_.resize(port.tensor.elements() * size_of(form.type));
}

void OutputConverter::convert(base::ByteView output, uint8_t* to) {
  const size_t count = port_.tensor.elements();
  if (!floats_.empty()) {
    numeric::decode_to_float32(encoding_of(port_.tensor), output.data(), count, floats_.data());
    output = floats_;
  }
  if (!converted_.empty()) {
    numeric::encode_from_float32({form_.type}, floats_.data(), count, converted_.data());
    output = converted_;
  }
  if (const auto& layout = arrangement_.layout) {
    kernels::to_blocks(*layout, arrangement_.order, arrangement_.element_bytes, output.data(), to);
  } else {
    std::copy(output.begin(), output.end(), to);
  }
}

}  // namespace npuforge::rknnrt
