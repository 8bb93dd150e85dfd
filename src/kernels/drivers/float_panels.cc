#include "kernels/drivers/float_panels.h"

#include <cstring>

namespace npuforge::kernels {

void FloatPanels::for_each_panel(uint8_t* to, const auto& pack) const {
  for (size_t first = 0; first < columns_; first += loops_.products.panel_columns) {
    const size_t count = std::min(loops_.products.panel_columns, columns_ - first);
    const size_t width = base::round_up(count, loops_.products.lanes);
    uint8_t* const panel = to + offset_of(first);
    // Nobody reads the sums of the padding, but subnormal leftovers there would be slow.
    if (width != count) std::memset(panel, 0, offset_of(width));
    pack(Range{first, first + count}, panel, width * sizeof(float));
  }
}

void FloatPanels::pack_rows(ByteRows from, uint8_t* to) const {
  for_each_panel(to, [&](Range columns, uint8_t* panel, size_t stride) {
    copy_rows({from.data + columns.begin * sizeof(float), from.stride},
              {steps_, columns.size() * sizeof(float)}, panel, stride);
  });
}

void FloatPanels::pack_columns(ByteRows from, uint8_t* to) const {
  for_each_panel(to, [&](Range columns, uint8_t* panel, size_t stride) {
    loops_.rows.transpose({from.data + columns.begin * from.stride, from.stride},
                          {columns.size(), steps_}, panel, stride);
  });
}

PackedArray<uint8_t> biases_of(const GeneralConvolution& c, const ConstantOperands& constants) {
  PackedArray<uint8_t> biases(base::round_up<size_t>(c.output_channels * sizeof(float), 64));
  for (int32_t channel = 0; c.biases != 0 && channel < c.output_channels; ++channel) {
    std::memcpy(biases.data() + channel * sizeof(float),
                constants.biases + channel % c.biases * sizeof(float), sizeof(float));
  }
  return biases;
}

std::vector<uint32_t> even_offsets(size_t count, size_t stride) {
  std::vector<uint32_t> offsets(count);
  for (size_t i = 0; i < count; ++i) offsets[i] = i * stride;
  return offsets;
}

}  // namespace npuforge::kernels
