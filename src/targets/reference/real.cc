#include <algorithm>
#include <array>
#include <cmath>

#include "targets/reference/descriptions.h"
#include "targets/reference/operators.h"
#include "targets/reference/strided_walk.h"

namespace npuforge::reference::real {
namespace {

float get(const uint8_t* values, size_t index) {
  return base::load<float>(values + index * sizeof(float));
}
void put(uint8_t* values, size_t index, double value) {
  base::store(values + index * sizeof(float), static_cast<float>(value));
}

HostKernel quantize_to_even(const ir::Node& node, const ir::Epilogue& epilogue) {
  const int32_t zero_point = node.output().zero_point();
  return [zero_point, scale = node.output().scale(), count = node.output().bytes(),
          lowest = static_cast<float>(epilogue.min - zero_point),
          highest = static_cast<float>(epilogue.max - zero_point)](const Operands& operands) {
    constexpr float kRounder = 0x1.8p23F;  // a sum with it has no fraction bits
    const uint8_t* const input = operands.inputs[0];
    uint8_t* __restrict const output = operands.outputs[0];
    for (size_t i = 0; i < count; ++i) {
      const float steps = std::min(highest, std::max(lowest, get(input, i) / scale));
      output[i] = static_cast<int32_t>(steps + kRounder - kRounder) + zero_point;
    }
  };
}

}  // namespace

HostKernel make(const ir::Node& node, const ir::Mean& mean) {
  return [reduction = Reduction(node.input().shape, mean.axes)](const Operands& operands) {
    const auto& [kept, reduced] = reduction;
    for (size_t i = 0; i < kept.count(); ++i) {
      double sum = 0;
      for (size_t j = 0; j < reduced.count(); ++j)
        sum += get(operands.inputs[0], kept.offset(i) + reduced.offset(j));
      put(operands.outputs[0], i, sum / reduced.count());
    }
  };
}

HostKernel make(const ir::Node& node, const ir::AveragePool2d& pool) {
  return [window = ir::window_over(node.input().shape, pool.size, pool.sliding),
          channels = node.input().shape[3],
          count = node.output().elements()](const Operands& operands) {
    const auto& [rows, columns] = window;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t pixel = i / channels;
      const int64_t first_row = pixel / window.output_pixels() * rows.input;
      const auto [top, bottom] = rows.covered(pixel / columns.output % rows.output);
      const auto [left, right] = columns.covered(pixel % columns.output);
      double sum = 0;
      for (int64_t y = first_row + top; y < first_row + bottom; ++y) {
        for (int64_t x = left; x < right; ++x)
          sum += get(operands.inputs[0], (y * columns.input + x) * channels + i % channels);
      }
      put(operands.outputs[0], i, sum / ((bottom - top) * (right - left)));
    }
  };
}

HostKernel make(const ir::Node& node, const ir::Softmax& softmax) {
  const ir::Tensor& input = node.input();
  const int64_t length = input.shape.empty() ? 1 : input.shape.back();
  return [beta = double{softmax.beta}, length, count = input.elements()](const Operands& operands) {
    const auto logit = [&](int64_t i) { return beta * get(operands.inputs[0], i); };
    for (int64_t start = 0; start < count; start += length) {
      double largest = -HUGE_VAL;
      double sum = 0;
      for (int64_t i = start; i < start + length; ++i) largest = std::max(largest, logit(i));
      for (int64_t i = start; i < start + length; ++i) sum += std::exp(logit(i) - largest);
      for (int64_t i = start; i < start + length; ++i)
        put(operands.outputs[0], i, std::exp(logit(i) - largest) / sum);
    }
  };
}

HostKernel make(const ir::Node& node, const ir::Attention& attention) {
  const kernels::Attention described = describe(node, attention);
  return [described,
          scores = std::vector<double>(described.tokens)](const Operands& operands) mutable {
    kernels::attend(described, attention_operands(operands), scores.data());
  };
}

HostKernel make(const ir::Node& node, const ir::Normalize& /*normalize*/) {
  return [channels = node.input(1).elements(),
          count = node.output().elements()](const Operands& operands) {
    for (int64_t start = 0; start < count; start += channels) {
      for (int64_t c = 0; c < channels; ++c) {
        put(operands.outputs[0], start + c,
            (get(operands.inputs[0], start + c) - get(operands.inputs[1], c)) /
                get(operands.inputs[2], c));
      }
    }
  };
}

HostKernel make(const ir::Node& node, const ir::Cast& /*cast*/) {
  return [from = node.input().encoding(), to = node.output().encoding(),
          count = static_cast<size_t>(node.output().elements())](const Operands& operands) {
    constexpr size_t kChunk = 1024;
    std::array<uint8_t, kChunk * sizeof(float)> floats;
    for (size_t start = 0; start < count; start += kChunk) {
      const size_t length = std::min(kChunk, count - start);
      numeric::decode_to_float32(from, operands.inputs[0] + start * size_of(from.type), length,
                                 floats.data());
      numeric::encode_from_float32(to, floats.data(), length,
                                   operands.outputs[0] + start * size_of(to.type));
    }
  };
}

HostKernel make(const ir::Node& node, const ir::Quantize& quantize) {
  if (quantize.ties_to_even) return quantize_to_even(node, quantize.epilogue);
  return [cast = make(node, ir::Cast{}), min = quantize.epilogue.min, max = quantize.epilogue.max,
          type = node.output().type, count = node.output().bytes()](const Operands& operands) {
    cast(operands);
    for (uint8_t& byte : std::span(operands.outputs[0], count)) {
      byte = static_cast<uint8_t>(std::clamp(numeric::value_of_byte(byte, type), min, max));
    }
  };
}

HostKernel make(const ir::Node& node, const ir::Dequantize& /*dequantize*/) {
  return make(node, ir::Cast{});
}

}  // namespace npuforge::reference::real
