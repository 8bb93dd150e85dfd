// What LiteRT's reference kernels make of one quantised value. Each is only ever tabulated.
#pragma once

#include <functional>

#include "formats/tflite/litert_arithmetic.h"

namespace npuforge::tflite {

/// From a stored input to a stored output, which is yet to saturate.
using StoredFunction = std::function<int64_t(int32_t)>;

/// Both have one positive scale.
struct Encodings {
  ir::Tensor input;
  ir::Tensor output;
};

namespace stored {

/// `function` of the real value for 8 bits. For int16, interpolated between 513 such samples.
StoredFunction sampled(const Encodings& encodings, const std::function<float(float)>& function);

StoredFunction absolute(const Encodings& encodings);
StoredFunction hard_swish(const Encodings& encodings);
StoredFunction leaky_relu(const Encodings& encodings, float alpha);
StoredFunction logarithm(const Encodings& encodings);
StoredFunction logistic(const Encodings& encodings);
StoredFunction reciprocal_root(const Encodings& encodings);
StoredFunction relu(const Encodings& encodings, RealRange range);
StoredFunction root(const Encodings& encodings);
StoredFunction tanh(const Encodings& encodings);

}  // namespace stored
}  // namespace npuforge::tflite
