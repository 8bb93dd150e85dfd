// The CPU target's faster ways for single operators, against the reference.
#include "builder.h"

namespace npuforge::compiler {
namespace {

TEST(Shortcuts, FunctionsOfAByte) {
  int faults = 0;
  test::for_all_seeds(150, [&](test::Random& random) {
    Builder b(random);
    const TensorId x = b.input(kInt8, {random.between(1000, 2000)});
    const std::vector<TensorId> results{
        b.rescale(x, {random.magnitude(1e-3, 1e3)}, kInt8, random.between(-128, 127)),
        b.rescale(x, {random.magnitude(1e-3, 4e3)}, random.one_of({kInt16, kInt32}), 9),
        b.clamp(x, random.between(-128, 0), random.between(0, 127)),
        b.apply(ir::Elementwise{ir::Function::kConvert}, {x},
                random.one_of({kBool, kFloat16, kFloat32, kFloat64})),
        // The absolute value of -128 is a fault.
        b.apply(ir::Elementwise{ir::Function::kAbs}, {random.chance(0.2) ? x : b.clamp(x, -127, 0)},
                kInt8)};
    const ir::Graph graph = b.finish(results);
    faults += !runs_alike(graph, test::random_inputs(graph, random));
  });
  EXPECT_THAT(faults, testing::AllOf(testing::Gt(10), testing::Lt(75)));
}

TEST(Shortcuts, RescalesToBytes) {
  int faults = 0;
  test::for_all_seeds(300, [&](test::Random& random) {
    Builder b(random);
    const ir::Shape shape{random.between(1, 9), random.between(1, 40)};
    const double largest = random.magnitude(100, 1e9);
    Values factors(random.one_of({1, shape[1]}));
    for (double& factor : factors) factor = random.magnitude(30, 300) / largest;
    if (random.chance(0.2)) factors.back() = random.magnitude(1, 100);
    const ir::Graph graph =
        b.finish({b.rescale(b.input(kInt32, shape), factors, kInt8, random.between(-128, 127))});
    const Values values = b.integers(ir::element_count(shape), static_cast<int>(largest));
    faults += !runs_alike(graph, {stored(kInt32, values)});
  });
  EXPECT_GT(faults, 3);
}

TEST(Shortcuts, FloatArithmeticBroadcasts) {
  test::for_all_seeds(400, [](test::Random& random) {
    Builder b(random);
    const ElementType type = random.one_of({kFloat32, kFloat64});
    ir::Shape full(random.between(1, 4));
    for (int32_t& size : full) size = random.one_of({1, 2, 5, 9, 12});
    test::Tensors inputs;
    const auto operand = [&] {
      ir::Shape shape(full.begin() + random.one_of({0, 0, 1}), full.end());
      for (int32_t& size : shape) size = random.chance(0.25) ? 1 : size;
      Values values(ir::element_count(shape));
      for (double& value : values) value = random.magnitude(1e-3, 1e3) - 1;
      inputs.push_back(stored(type, values));
      return b.input(type, shape);
    };
    const TensorId x = operand();
    const TensorId y = operand();
    const double shift = random.one_of({0, 0, 0, 1});
    const ir::Graph graph =
        b.finish({b.apply(ir::Add{}, {x, y}, type),
                  b.apply(ir::Elementwise{ir::Function::kSubtract}, {x, y}, type),
                  b.apply(ir::Elementwise{ir::Function::kMultiply},
                          {x, y, b.constant(kInt8, {shift})}, type)});
    EXPECT_EQ(runs_alike(graph, inputs), shift == 0);
  });
}

}  // namespace
}  // namespace npuforge::compiler
