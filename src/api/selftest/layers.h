// Small quantised networks that go through a family's compiler as a user's model would.
#pragma once

#include "api/selftest/cases.h"
#include "compiler/backend.h"

namespace npuforge::selftest {

/// Padded so that a stride of 1 keeps the image's size.
struct LayerShape {
  int32_t outputs = 8;  ///< channels; a depthwise layer has its input's
  int32_t taps = 1;     ///< a side
  int32_t stride = 1;
  int32_t dilation = 1;
  bool depthwise = false;
  bool clamps = false;  ///< from zero to below the type's end
};

/// Inputs and weights are noise, and scales spread the results over the type's range.
class Layers {
 public:
  using Id = ir::TensorId;

  explicit Layers(ElementType type) : type_(type) {}

  Id image(int32_t rows, int32_t columns, int32_t channels);
  Id convolve(Id input, const LayerShape& shape);
  Id add(Id first, Id second);
  Id subtract(Id first, Id second);
  Id multiply(Id first, Id second);
  Id pad(Id input, const ir::Shape& before, const ir::Shape& after);
  Id max_pool(Id input, int32_t size, int32_t stride);
  Id mean(Id input);
  Id join(Id first, Id second);
  /// A smooth function that is no straight line.
  Id look_up(Id input);

  /// One job whose channel c holds (`biases[c]` + x) * `factor`, for each x of the sweep.
  Id scaled_sums(const Values& biases, float factor);

  /// An Error if the backend leaves a layer to the CPU, which would test nothing.
  Values run(Id output, std::string_view target, compiler::Backend& backend, const Bench& bench) &&;

 private:
  int32_t middle() const { return numeric::lowest_8_bit(type_) + 128; }
  ir::Tensor quantized(float scale, int32_t zero_point, ir::Shape shape = {}) const;
  Id add_tensor(ir::Tensor tensor);
  Id add_constant(ir::Tensor tensor, const Values& values);
  Id add_input(ir::Tensor tensor, Values values);
  Id append(ir::Operation operation, std::vector<Id> inputs, ir::Tensor output);
  Values bytes_of_noise(int64_t count) const;

  ElementType type_;
  ir::Graph graph_;
  std::vector<Values> inputs_;
};

/// The values of x in `scaled_sums`.
constexpr int kSweepFirst = -128;
constexpr int kSweep = 256;

using Network = std::function<Layers::Id(Layers&)>;

}  // namespace npuforge::selftest
