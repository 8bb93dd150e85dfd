#include "targets/rockchip/matmul/matrix_product.h"

#include <cmath>

#include "numeric/values.h"
#include "support/allocation_counter.h"
#include "support/random.h"
#include "support/testing.h"
#include "targets/rockchip/compile/weights.h"
#include "targets/rockchip/sim/simulator.h"

namespace npuforge::rockchip {
namespace {

using enum ElementType;
using Order = WeightLayout::Order;

/// Row by row, as stored and as numbers.
struct Matrix {
  Matrix(test::Random& random, ElementType type, size_t count)
      : bytes(count * size_of(type)), values(count) {
    // Sums of so few bits are exact in float32, in any order.
    for (double& value : values)
      value = type == kInt8 ? random.between(-128, 127) : random.between(-16, 16) / 8.0;
    numeric::store_values(type, values.data(), count, bytes.data());
  }

  std::vector<uint8_t> bytes;
  std::vector<double> values;
};

template <typename T>
double pick(const std::vector<T>& list, const ProductShape& shape, int k, size_t n, T otherwise) {
  if (list.size() <= 1) return list.empty() ? otherwise : list[0];
  const size_t groups = list.size() / shape.columns;
  return list[n * groups + (groups == 1 ? 0 : k / shape.group_depth)];
}

std::vector<uint8_t> plain_product(const ProductShape& shape, const Matrix& a, const Matrix& b,
                                   const Scaling& scaling) {
  const size_t columns = shape.columns;
  std::vector<double> c(a.values.size() / shape.depth * columns, scaling.output_zero_point);
  for (size_t i = 0; i < c.size(); ++i) {
    const size_t n = i % columns;
    for (int k = 0; k < shape.depth; ++k) {
      c[i] += pick(scaling.scales, shape, k, n, 1.0) *
              (a.values[i / columns * shape.depth + k] - scaling.input_zero_point) *
              (b.values[k * columns + n] - pick(scaling.weight_zero_points, shape, k, n, 0));
    }
  }
  std::vector<uint8_t> stored(c.size() * size_of(shape.output));
  numeric::store_values(shape.output, c.data(), c.size(), stored.data());
  return stored;
}

/// Its scales are powers of two, which round nothing.
Scaling random_scaling(test::Random& random, const ProductShape& shape) {
  const size_t groups = shape.group_depth == 0 ? 1 : shape.weights().segments();
  const auto count = [&] { return random.one_of<size_t>({0, 1, shape.columns * groups}); };
  Scaling scaling{std::vector<double>(count()), std::vector<int32_t>(count())};
  for (double& scale : scaling.scales) scale = std::ldexp(1, -random.between(8, 12));
  for (int32_t& zero_point : scaling.weight_zero_points) zero_point = random.between(-9, 9);
  scaling.input_zero_point = random.one_of({0, -128, 5});
  scaling.output_zero_point = random.one_of({0, -3});
  return scaling;
}

class Products : public testing::Test {
 protected:
  void expect_product(test::Random& random, MatrixProduct& product, const ProductShape& shape,
                      size_t rows, const Scaling& scaling) {
    SCOPED_TRACE(testing::Message() << rows << " x " << shape.depth << " x " << shape.columns);
    const Matrix a(random, shape.operands, rows * shape.depth);
    const Matrix b(random, shape.operands, size_t{1} * shape.depth * shape.columns);
    product.set_weights({shape.operands, shape.depth, shape.columns}, b.bytes.data());
    std::vector<uint8_t> c(rows * shape.columns * size_of(shape.output));
    product.multiply(MatrixSource::dense(a.bytes.data(), a.bytes.size() / rows), rows,
                     MatrixDestination::dense(c.data(), c.size() / rows));
    EXPECT_TRUE(c == plain_product(shape, a, b, scaling));
  }

  kernels::Workspace workspace_{1};
  std::unique_ptr<runtime::Device> device_ = make_simulator(workspace_);
  MatrixUnit unit_{*device_};
};

TEST_F(Products, OfAnyShapeTypeAndScalingEqualPlainLoops) {
  test::for_all_seeds(150, [&](test::Random& random) {
    // One side is long enough to be cut.
    std::array sides{random.between(1, 9), random.between(1, 70), random.between(1, 70)};
    sides[random.between(0, 2)] = static_cast<int>(random.magnitude(1, 9000));
    ProductShape shape{sides[1], sides[2], random.one_of({kFloat16, kInt8})};
    shape.output = shape.operands == kInt8 ? random.one_of({kInt32, kInt8, kFloat32})
                                           : random.one_of({kFloat32, kFloat16});
    shape.group_depth = random.one_of({0, 0, 32, 96});
    MatrixProduct product(unit_, shape);
    const Scaling scaling = random.chance(0.5) ? Scaling() : random_scaling(random, shape);
    product.set_scaling(scaling);
    for (const int rows : {sides[0], random.between(1, 9)}) {
      unit_.set_core_mask(random.between(0, 7));
      expect_product(random, product, shape, rows, scaling);
    }
  });
}

TEST_F(Products, TakeAsManyTilesAndJobsAsTheyNeed) {
  test::Random random(1);
  for (const auto& [shape, rows] :
       {std::pair(ProductShape{4200, 70, kInt8, kInt32}, 61),
        std::pair(ProductShape{2100, 40}, 131), std::pair(ProductShape{2, 40000}, 133)}) {
    MatrixProduct product(unit_, shape);
    expect_product(random, product, shape, rows, {});
  }
}

TEST_F(Products, AreNotSpoiledByWhatAnotherLeftInThePadding) {
  MatrixProduct first(unit_, {32, 16});
  const std::vector<uint8_t> not_numbers(4 * 32 * 2, 0xFF);
  std::vector<uint8_t> c(4 * 16 * 4);
  first.multiply({not_numbers.data(), 64}, 4, {c.data(), 64});
  test::Random random(1);
  MatrixProduct second(unit_, {5, 16});
  expect_product(random, second, {5, 16}, 4, {});
}

TEST_F(Products, AllocateNothingForAKnownNumberOfRows) {
  MatrixProduct product(unit_, {64, 48, kInt8, kInt8});
  product.set_scaling({{0.5}, {3}, 1});
  std::vector<uint8_t> a(9 * 64);
  std::vector<uint8_t> c(9 * 48);
  const auto run = [&] {
    for (const size_t rows : {9, 1}) product.multiply({a.data(), 64}, rows, {c.data(), 48});
  };
  run();
  const size_t before = test::allocation_count();
  run();
  EXPECT_EQ(test::allocation_count(), before);
}

TEST_F(Products, BeyondTheLimitsAreRefused) {
  const auto making = [&](ProductShape shape) {
    return [&, shape] { MatrixProduct(unit_, shape); };
  };
  EXPECT_THAT(making({0, 16}), test::rejects("K is 0"));
  EXPECT_THAT(making({65536, 32768}), test::rejects("the NPU addresses 4 GiB"));
  EXPECT_THAT(making({64, 16, kInt8, kInt8, 48}), test::rejects("group size is 48"));
  EXPECT_THAT(making({64, 16, kFloat32}), test::rejects("no product of float32"));
}

TEST(WeightLayouts, AgreeWithTheCompilersPacking) {
  test::for_all_seeds(20, [](test::Random& random) {
    const ElementType type = random.one_of({kFloat16, kInt8});
    const WeightLayout columns{type, 32 * random.between(1, 4), 32 * random.between(1, 3),
                               Order::kColumns};
    const WeightLayout native{type, columns.depth, columns.columns, Order::kNative, type, 128};
    const std::vector<uint8_t> source = random.bytes(columns.bytes());
    std::vector<uint8_t> packed(native.bytes());
    copy_weights(columns, source.data(), native, packed.data());
    const compile::Filter filter{type == kInt8 ? Precision::kInt8 : Precision::kFloat16,
                                 columns.columns, 1, columns.depth};
    EXPECT_TRUE(packed == pack_weights(filter, source));
  });
}

}  // namespace
}  // namespace npuforge::rockchip
