// The float32 operators of the CPU target against the reference, which computes in float64.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "ir/shape_inference.h"
#include "kernels/float_layers.h"
#include "support/testing.h"
#include "targets/cpu/testing.h"

namespace npuforge::cpu {
namespace {

using enum ElementType;
using enum ir::Function;

constexpr double kUnit = 0x1p-24;

ir::Tensor floats(ir::Shape shape, const auto& next) {
  ir::Tensor tensor{"", kFloat32, std::move(shape)};
  Bytes bytes(tensor.bytes());
  for (size_t at = 0; at < bytes.size(); at += sizeof(float))
    base::store(&bytes[at], static_cast<float>(next()));
  tensor.constant = base::SharedBytes(std::move(bytes));
  return tensor;
}

/// From -1 to 1.
ir::Tensor small(test::Random& random, ir::Shape shape) {
  return floats(std::move(shape), [&] { return random.between(-1e6, 1e6) / 1e6; });
}

/// Around the widths of vectors, panels and blocks.
int32_t random_length(test::Random& random, int32_t longest) {
  return random.one_of({random.between(1, 10), 16 * random.between(1, 4) + random.between(-1, 1),
                        random.between(1, longest)});
}

TEST(CpuFloats, ArithmeticIsExact) {
  test::for_all_seeds(90, [](test::Random& random) {
    const ir::Shape shape = random_image(random);
    ir::Shape other = shape;
    for (int32_t& size : other) size = random.chance(0.5) ? size : 1;
    std::vector operands{
        constant(random, kFloat32, shape, true),
        constant(random, kFloat32, random.one_of({shape, other, other, {shape[3]}, {}}))};
    if (random.chance(0.5)) std::swap(operands[0], operands[1]);
    check(random.one_of<ir::Operation>({ir::Add{}, ir::Elementwise{kSubtract},
                                        ir::Elementwise{kMultiply}, ir::Elementwise{kDivide},
                                        ir::Elementwise{kLeakyRelu}}),
          operands);
  });
}

TEST(CpuFloats, ActivationsAreWithinTheirBounds) {
  test::for_all_seeds(12, [](test::Random& random) {
    const ir::Shape shape = random_image(random);
    const ir::Tensor input =
        random.chance(0.7) ? constant(random, kFloat32, shape, true) : floats(shape, [&] {
          return random.magnitude(1e-6, 8) * random.one_of({-1, 1});
        });
    check(ir::Elementwise{kClamp}, {input, scalar(-1), scalar(6)});
    for (const ir::Function function : {kHardSwish, kLogistic, kErf, kTanh})
      check(ir::Elementwise{function}, {input}, {4 * kUnit, 0x1p-126});
    check(ir::Elementwise{kSwish}, {input}, {4 * kUnit, 0x1p-119});
    for (const ir::Function function : {kGelu, kGeluByTanh})
      check(ir::Elementwise{function}, {input}, {4 * kUnit, 4 * kUnit});
  });
}

TEST(CpuFloats, SoftmaxMatches) {
  test::for_all_seeds(60, [](test::Random& random) {
    const ir::Shape shape{random.between(1, 60), random_length(random, 400)};
    // The rounding of an exponent becomes the result's relative error. Wild ones reach 80, and the
    // others 16.
    const bool wild = random.chance(0.3);
    check(ir::Softmax{random.one_of({1.F, 0.3F, -1.F})}, {constant(random, kFloat32, shape, wild)},
          {2 * (wild ? 80 : 16) * kUnit, 1e-34});
  });
}

TEST(CpuFloats, LayerNormalizationMatches) {
  test::for_all_seeds(60, [](test::Random& random) {
    const int32_t length = random_length(random, 800);
    // The mean's error is a few units of 8, and is divided by at least the root of epsilon.
    check(ir::LayerNormalize{random.one_of({0.5F, 2.F}), random.chance(0.7)},
          {constant(random, kFloat32, {2, random.between(1, 20), length}), small(random, {length}),
           small(random, {length})},
          {4 * kUnit, 16 * kUnit});
  });
}

TEST(CpuFloats, MeansMatch) {
  test::for_all_seeds(40, [](test::Random& random) {
    check(ir::Mean{random.one_of<std::vector<int32_t>>({{1, 2}, {3}, {2, 3}, {1}, {1, 3}})},
          {small(random, random_image(random))}, {.absolute = 4 * kUnit});
  });
}

TEST(CpuFloats, TransposesAreExact) {
  test::for_all_seeds(80, [](test::Random& random) {
    const ir::Shape shape = random_image(random);
    ir::Transpose transpose{{0, 1, 2, 3}};
    for (int turns = random.between(0, 23); turns > 0; --turns)
      std::ranges::next_permutation(transpose.permutation);
    check(transpose, {constant(random, random.one_of({kFloat32, kInt32}), shape)});
  });
}

/// Of a sum of so many products of values up to 1, whose roundings mostly cancel.
Tolerance of_sums(int32_t terms) { return {.absolute = 4 * (terms + 2) * kUnit}; }

TEST(CpuFloats, MatrixProductsMatch) {
  test::for_all_seeds(25, [](test::Random& random) {
    const int32_t batches = random.between(1, 3);
    const int32_t depth = random_length(random, 600);
    check(ir::MatrixProduct{},
          {small(random, {batches, random_length(random, 70), depth}),
           small(random, {batches, depth, random_length(random, 150)}), scalar(0), scalar(0)},
          of_sums(depth));
  });
}

/// A dense layer, now and then with a clamp and an addend.
void check_layer(test::Random& random, ir::Convolution layer, const ir::Shape& image,
                 const ir::Shape& weights, Tolerance tolerance, Sums sums) {
  if (random.chance(0.5)) std::tie(layer.min, layer.max) = std::pair(-1.F, 6.F);
  std::vector operands{small(random, image), small(random, weights),
                       small(random, {random.one_of({1, weights[0]})}), scalar(0), scalar(0)};
  const ir::Operator op{"", layer, {0, 1, 2, 3, 4}, {0}};
  if (random.chance(0.5)) operands.push_back(small(random, ir::infer_shape({operands, op})));
  check(layer, operands, tolerance, {}, sums);
}

TEST(CpuFloats, DeepLayersMatch) {
  test::for_all_seeds(40, [](test::Random& random) {
    const int32_t side = random.one_of({1, 1, 3});
    const int32_t stride = random.between(1, 2);
    const int32_t pad = random.between(0, side / 2);
    // The deepest take several slices on every instruction set.
    const int32_t depth = random_length(random, 5000 / side / side);
    check_layer(random, {{}, {stride, stride}, {1, 1}, {pad, pad}, {pad, pad}},
                {random.between(1, 2), side + random.between(0, 3), random.between(side, 9), depth},
                {random_length(random, 140), side, side, depth}, of_sums(side * side * depth),
                Sums::kDirect);
  });
}

TEST(CpuFloats, DepthwiseLayersMatch) {
  test::for_all_seeds(80, [](test::Random& random) {
    const int32_t taps = random.one_of({3, 5, 7});
    const int32_t channels = random_length(random, 70);
    const auto pair = [&](int low, int high) {
      return std::vector{random.between(low, high), random.between(low, high)};
    };
    const ir::Shape weights{random.one_of({taps, 1, 2}), taps, channels, 1};
    check(ir::Convolution{ir::Convolution::Form::kDepthwise,
                          pair(1, 2),
                          {1, 1},
                          pair(0, taps),
                          pair(0, taps),
                          -1,
                          2},
          {small(random, {2, random.between(taps, 9), random.between(taps, 50), channels}),
           small(random, weights), small(random, {channels}), scalar(0), scalar(0)},
          of_sums(weights[0] * taps));
  });
}

TEST(CpuFloats, BorrowedWeightsGiveTheBytesOfPackedOnes) {
  test::for_all_seeds(20, [](test::Random& random) {
    const int32_t rows = random_length(random, 900);
    const kernels::GeneralConvolution layer{.batches = random.between(1, 2),
                                            .axes = {{{}, {}, {rows, rows}}},
                                            .input_channels = random_length(random, 700),
                                            .output_channels = random_length(random, 200),
                                            .biases = 1,
                                            .min = -1};
    const ir::Tensor input = small(random, {layer.batches, rows, layer.input_channels});
    const ir::Tensor weights = small(random, {layer.output_channels, layer.input_channels});
    const ir::Tensor addend = small(random, {layer.batches, rows, layer.output_channels});
    for (const kernels::InstructionSet set : kernels::supported_instruction_sets()) {
      kernels::Workspace workspace(random.between(1, 3));
      const auto run = [&](auto make) {
        const auto kernel =
            make(layer, {weights.constant.data(), addend.constant.data()}, workspace, set);
        EXPECT_EQ(kernel == nullptr, set == kernels::InstructionSet::kPortable);
        Bytes output(addend.bytes());
        if (kernel) kernel->run(input.constant.data(), addend.constant.data(), output.data());
        return output;
      };
      EXPECT_TRUE(run(kernels::make_borrowing_kernel) == run(kernels::make_dense_kernel));
    }
  });
}

TEST(CpuFloats, WinogradLayersMatch) {
  test::for_all_seeds(10, [](test::Random& random) {
    const auto pads = [&] { return std::vector{random.between(0, 2), random.between(0, 2)}; };
    const int32_t depth = random.between(24, 35);
    check_layer(random, {{}, {1, 1}, {1, 1}, pads(), pads()},
                {random.one_of({1, 1, 2}), random.between(15, 18), random.between(15, 22), depth},
                {random.one_of({24, 31, 32, 67}), 3, 3, depth}, of_sums(3 * 9 * depth),
                Sums::kFastest);
  });
}

TEST(CpuFloats, AttentionMatches) {
  test::for_all_seeds(80, [](test::Random& random) {
    const int32_t batches = random.between(1, 2);
    const int32_t heads = random.between(1, 3);
    const int32_t rows = random_length(random, 110);
    const int32_t tokens = random_length(random, 140);
    const int32_t depth = random_length(random, 70);
    std::vector operands{small(random, {batches, rows, heads * depth}),
                         small(random, {batches, tokens, heads * depth}),
                         small(random, {batches, tokens, heads * random_length(random, 70)})};
    if (random.chance(0.7)) {
      ir::Shape shape{batches, heads, rows, tokens};
      for (int32_t& size : shape) size = random.chance(0.6) ? size : 1;
      const double hidden = random.one_of({0.0, 0.3, 0.95});
      const float lowest = random.one_of({-INFINITY, -3.4e38F});
      operands.push_back(floats(
          shape, [&] { return random.chance(hidden) ? lowest : random.between(-20, 20) / 10.F; }));
    }
    check(ir::Attention{heads, 2 / std::sqrt(static_cast<float>(depth)), random.chance(0.5)},
          operands, {.absolute = 32 * kUnit});
  });
}

}  // namespace
}  // namespace npuforge::cpu
