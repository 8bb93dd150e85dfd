#include "targets/cpu/testing.h"

#include <cmath>
#include <cstdlib>

#include "ir/shape_inference.h"
#include "kernels/instruction_set.h"
#include "support/allocation_counter.h"
#include "support/testing.h"
#include "targets/reference/reference_host.h"

namespace npuforge::cpu {

using enum ElementType;

ir::Tensor constant(test::Random& random, ElementType type, ir::Shape shape, bool wild) {
  ir::Tensor tensor{"", type, std::move(shape)};
  if (numeric::is_8_bit(type)) tensor.quantization = {{1}, {random.between(0, 100)}};
  if (type == kInt16) tensor.quantization = {{1}, {0}};
  Bytes bytes = random.bytes(tensor.bytes());
  for (size_t at = 0; type == kFloat32 && at < bytes.size(); at += sizeof(float)) {
    const float odd = random.one_of<float>({NAN, INFINITY, -INFINITY, 0, -88, -100, 100, 3e38F});
    base::store(&bytes[at], wild && random.chance(0.05) ? odd : random.between(-8e6, 8e6) / 1e6F);
  }
  tensor.constant = base::SharedBytes(std::move(bytes));
  return tensor;
}

ir::Tensor scalar(float value) {
  Bytes bytes(sizeof value);
  base::store(bytes.data(), value);
  return {.type = kFloat32, .constant = base::SharedBytes(std::move(bytes))};
}

ir::Shape random_image(test::Random& random) {
  const int32_t side = random.one_of({9, 9, 9, 70});
  return {random.between(1, 2), random.between(1, side), random.between(1, side),
          random.one_of({1, 3, 16, 21, 64, random.between(1, 80)})};
}

namespace {

void expect_close(const Bytes& actual, const Bytes& expected, Tolerance tolerance) {
  for (size_t at = 0; at < actual.size(); at += sizeof(float)) {
    const auto ours = base::load<float>(&actual[at]);
    const auto theirs = base::load<float>(&expected[at]);
    if (ours == theirs || (std::isnan(ours) && std::isnan(theirs))) continue;
    ASSERT_TRUE(std::isfinite(theirs));
    ASSERT_NEAR(ours, theirs, tolerance.relative * std::abs(theirs) + tolerance.absolute);
  }
}

}  // namespace

void check(ir::Operation operation, std::vector<ir::Tensor> tensors, Tolerance tolerance,
           std::optional<ElementType> output_type, Sums sums) {
  constexpr size_t kMargin = 64;
  ir::Operator op{.operation = std::move(operation)};
  std::vector<const uint8_t*> inputs;
  for (const ir::Tensor& input : tensors) {
    op.inputs.push_back(inputs.size());
    inputs.push_back(input.constant.data());
  }
  op.outputs.push_back(tensors.size());
  tensors.push_back({"", output_type.value_or(tensors[0].type), {}, tensors[0].quantization});
  tensors.back().shape = ir::infer_shape({tensors, op});
  const ir::Node node(tensors, op);
  const auto run = [&](runtime::Host&& host) {
    const runtime::HostKernel kernel = host.prepare(node);
    Bytes output(node.output().bytes() + kMargin, 0xA5);
    const std::array outputs{output.data()};
    runtime::Faults faults;
    const size_t allocations = test::allocation_count();
    kernel({inputs, outputs, &faults});
    EXPECT_EQ(test::allocation_count(), allocations);
    return output;
  };
  const Bytes expected = run(reference::ReferenceHost());
  for (const kernels::InstructionSet set : kernels::supported_instruction_sets()) {
    SCOPED_TRACE(name_of(set));
    setenv("NPUFORGE_ISA", std::string(name_of(set)).c_str(), 1);
    kernels::Workspace one(1);
    kernels::Workspace three(3);
    const Bytes actual = run(CpuHost(one, Runs::kMany, sums));
    EXPECT_TRUE(run(CpuHost(three, Runs::kMany, sums)) == actual);
    unsetenv("NPUFORGE_ISA");
    if (node.output().type == kFloat32) {
      expect_close(actual, expected, tolerance);
    } else {
      EXPECT_TRUE(actual == expected);
    }
  }
}

}  // namespace npuforge::cpu
