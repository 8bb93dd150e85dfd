#include "api/selftest/rockchip_works.h"

#include <cmath>

#include "api/selftest/programs.h"
#include "targets/rockchip/compile/schedule.h"
#include "targets/rockchip/compile/task_encoder.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::selftest {
namespace {

using namespace rockchip::compile;
using rockchip::Precision;

/// `make` gets the two cubes with their addresses.
Values run_work(const Cube& from, const Cube& to, const Values& inputs, const Settings& settings,
                const std::function<Work(Schedule&, const Cube&, const Cube&)>& make,
                const Bench& bench) {
  runtime::Program program{.target = std::string(rockchip::kTarget)};
  const auto add_port = [&](const Cube& cube) {
    return add_host_tensor(program, element_type(cube.type),
                           {1, cube.height, cube.width, cube.channels});
  };
  program.inputs = {add_port(from)};
  program.outputs = {add_port(to)};
  Schedule schedule(program, {});
  const Cube input = schedule.allocate(from);
  const Cube output = schedule.allocate(to);
  schedule.upload(program.inputs[0], input);
  Work work = make(schedule, input, output);
  if (!settings.empty()) {
    Registers task = encode({work});
    for (const auto& [field, value] : settings) task.set(field, value);
    work = std::move(task);
  }
  schedule.add(work);
  schedule.download(output, program.outputs[0]);
  schedule.finish();
  return run_program(program, {inputs}, bench);
}

Cube two_rows(Precision type, const Values& values) {
  return Cube::dense(type, 2, static_cast<int32_t>(values.size()) / kPassChannels / 2,
                     kPassChannels);
}

double zigzag_entry(double index) { return std::abs(std::fmod(index, 2)) * kZigzagHeight; }

}  // namespace

Runner pass_runner(Precision type, const Values& inputs, const Stages& stages,
                   const Settings& settings) {
  return [=](const Bench& bench) {
    const auto make = [&](Schedule& /*schedule*/, const Cube& input, const Cube& output) {
      Pass pass{input, output, stages};
      if (pass.stages.ew) pass.stages.ew->operand = input;
      return pass;
    };
    return run_work(two_rows(type, inputs), two_rows(type, inputs), inputs, settings, make, bench);
  };
}

Runner pooling_runner(Precision type, const Values& inputs, bool average,
                      const Settings& settings) {
  return [=](const Bench& bench) {
    const Cube from = two_rows(type, inputs);
    const kernels::Window window{{2, 1, 2, 2}, {from.width, from.width / 2, 2, 2}};
    const auto make = [&](Schedule& /*schedule*/, const Cube& input, const Cube& output) {
      return Pooling{input, output, window, average};
    };
    return run_work(from, Cube::dense(type, 1, from.width / 2, kPassChannels), inputs, settings,
                    make, bench);
  };
}

Runner Product::runner() const {
  return [*this](const Bench& bench) {
    const auto rows = static_cast<int32_t>(pixels.size() / depth);
    const Filter filter{type, static_cast<int32_t>(kernels.size() / depth), 1,
                        static_cast<int32_t>(depth)};
    const auto make = [&](Schedule& schedule, const Cube& input, const Cube& output) {
      return Convolution::pointwise(
          input, output,
          schedule.add_constant(pack_weights(filter, stored(kernels, element_type(type)))));
    };
    const Precision wide = is_float(type) ? Precision::kFloat32 : Precision::kInt32;
    return run_work(Cube::dense(type, rows, 1, filter.channels),
                    Cube::dense(wide, rows, 1, filter.kernels), pixels, {}, make, bench);
  };
}

Rule Product::rule(std::string name, const std::function<double(Values)>& sum) const {
  Rule result{std::move(name)};
  for (size_t pixel = 0; pixel < pixels.size(); pixel += depth) {
    for (size_t kernel = 0; kernel < kernels.size(); kernel += depth) {
      Values products(depth);
      for (size_t i = 0; i < depth; ++i) products[i] = pixels[pixel + i] * kernels[kernel + i];
      result.values.push_back(sum(std::move(products)));
    }
  }
  return result;
}

std::shared_ptr<const Table> zigzag_table() {
  auto table = std::make_shared<Table>();
  for (size_t i = 0; i < table->entries.size(); ++i)
    table->entries[i] = static_cast<int16_t>(zigzag_entry(static_cast<double>(i)));
  return table;
}

double zigzag_at(double x, double (*way)(double part)) {
  const double place = std::ldexp(x, -Table::kStepLog2);
  const double below = std::floor(place);
  return zigzag_entry(below) + (zigzag_entry(below + 1) - zigzag_entry(below)) * way(place - below);
}

}  // namespace npuforge::selftest
