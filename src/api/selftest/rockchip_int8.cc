#include <cmath>
#include <numeric>

#include "api/selftest/layers.h"
#include "api/selftest/programs.h"
#include "api/selftest/rockchip_works.h"
#include "targets/rockchip/compile/backend.h"
#include "targets/rockchip/hw/job.h"

namespace npuforge::selftest {
namespace {

using rockchip::compile::Elementwise;
using rockchip::compile::Stages;
using rockchip::compile::Table;
namespace dpu = rockchip::dpu;

constexpr auto kInt8 = rockchip::Precision::kInt8;

Values every_byte() { return ramp(-128, 256); }

Runner pass(const Stages& stages, const Settings& settings = {}) {
  return pass_runner(kInt8, every_byte(), stages, settings);
}

Rule rule(const char* name, double (*function)(double)) {
  return {name, each(every_byte(), [&](double x) { return saturate_to_bits(function(x), 8); })};
}

/// Each of these gives a quarter of every byte.
Cases rounding_probes() {
  const std::vector<Rule> rules =
      rounding_rules(each(every_byte(), [](double x) { return x / 4; }));
  auto slope = std::make_shared<Table>();
  for (int i = 0; i < std::ssize(slope->entries); ++i)
    slope->entries[i] = static_cast<int16_t>((i - Table::kIntervals) * (1 << Table::kStepLog2) / 4);
  // The first pixel of each 2x2 block has the bytes, and the others zeros.
  Values blocks(4 * 256);
  for (int i = 0; i < 256; ++i) blocks[i + i / kPassChannels * kPassChannels] = i - 128;

  return {
      {"output_ties", "How the output converter rounds", pass({.output = {.shift = 2}}), rules},
      {"output_ties_with_bit", "How it rounds with its round bit set",
       pass({.output = {.shift = 2}}, {{dpu::output_round_up, 1}}), rules},
      {"bs_ties", "How BS rounds a product", pass({.bs = {.multiplier = 1, .shift = 2}}), rules},
      {"bn_ties", "How BN rounds a product", pass({.bn = {.multiplier = 1, .shift = 2}}), rules},
      {"ew_ties", "How the converter of EW's operand rounds",
       pass({.bs = {.multiplier = 0}, .ew = Elementwise{.shift = 2}}), rules},
      {"table_ties", "How a table rounds between two entries", pass({.table = slope}), rules},
      {"average_ties", "How the PPU rounds an average of int8", pooling_runner(kInt8, blocks, true),
       rules}};
}

Case sum_width() {
  constexpr size_t kDepth = 4096;
  Product product{kInt8, kDepth, noise(4 * kDepth, 100, 127, 1), noise(32 * kDepth, 100, 127, 2)};
  for (size_t i = 16 * kDepth; i < product.kernels.size(); ++i) product.kernels[i] *= -1;
  const auto narrowed = [&](const char* name, double (*narrow)(double, int), int bits) {
    return product.rule(name, [&](const Values& products) {
      return narrow(std::accumulate(products.begin(), products.end(), 0.0), bits);
    });
  };
  return {"sum_width",
          "Whether sums of 27 bits reach an int32 output whole",
          product.runner(),
          {narrowed("the whole sum", saturate_to_bits, 32),
           narrowed("saturated at 24 bits", saturate_to_bits, 24),
           narrowed("rounded to 24 significant bits", round_to_bits, 24),
           narrowed("cut to 24 significant bits", cut_to_bits, 24)}};
}

Case operand_registers() {
  Settings settings{{dpu::ew_bypass, 0},
                    {dpu::ew_op_bypass, 0},
                    {dpu::ew_alu_op, static_cast<int>(Elementwise::Op::kAdd)}};
  int operand = 0;
  for (const rockchip::Field& field :
       {dpu::ew_operand_0, dpu::ew_operand_1, dpu::ew_operand_2, dpu::ew_operand_3,
        dpu::ew_operand_4, dpu::ew_operand_5, dpu::ew_operand_6, dpu::ew_operand_7}) {
    settings.emplace_back(field, ++operand);
  }
  return {"ew_registers",
          "Which of EW's eight operand registers a channel takes",
          pass({}, settings),
          {rule("each in turn", [](double x) { return x + 1 + std::fmod(x + 128, 8); }),
           rule("the first", [](double x) { return x + 1; })}};
}

Cases stage_probes() {
  return {
      {"multiplier_width",
       "What the top bit of the output converter's scale means",
       pass({.output = {.scale = 0xC000, .shift = 16}}),
       {rule("16 bits without a sign", [](double x) { return nearest(x * 0.75); }),
        rule("16 bits with a sign", [](double x) { return nearest(x * -0.25); }),
        rule("15 bits", [](double x) { return nearest(x * 0.25); })}},
      {"bn_order",
       "The order of BN's multiplier and addend on integers",
       pass({.bn = {.addend = 5, .multiplier = 3}}),
       {rule("multiply, then add", [](double x) { return x * 3 + 5; }),
        rule("add, then multiply", [](double x) { return (x + 5) * 3; })}},
      {"stage_overflow",
       "What becomes of a value of more than 32 bits between stages",
       pass({.bs = {.multiplier = 1 << 14}, .bn = {.multiplier = 1 << 13}, .output = {1, 27}}),
       {rule("it saturates", [](double x) { return std::clamp(x, -16.0, 16.0); }),
        rule("it wraps", [](double x) { return std::fmod(x + 144, 32) - 16; }),
        rule("it is kept", [](double x) { return x; })}},
      {"table_interpolation",
       "What a table makes of an integer between two entries",
       pass({.table = zigzag_table()}),
       {rule("a straight line", [](double x) { return zigzag_at(x, [](double p) { return p; }); }),
        rule("a line in 16 steps",
             [](double x) {
               return zigzag_at(x, [](double p) { return std::floor(p * 16) / 16; });
             }),
        rule("the nearest entry", [](double x) { return zigzag_at(x, nearest); }),
        rule("the entry below",
             [](double x) { return zigzag_at(x, [](double) { return 0.0; }); })}},
      sum_width(),
      operand_registers(),
      {"minimum_pooling", "The PPU's minimum",
       pooling_runner(kInt8, noise(1024, -128, 127, 3), false, {{rockchip::ppu::method, 2}})}};
}

Layers::Id chain(Layers& net) {
  Layers::Id x = net.convolve(net.image(18, 14, 3), {.outputs = 24, .taps = 3});
  for (int block = 0; block < 4; ++block) {
    const Layers::Id wide = net.convolve(x, {.outputs = 96});
    x = net.add(x, net.convolve(net.convolve(wide, {.taps = 3, .depthwise = true}), {24}));
  }
  return x;
}

}  // namespace

Cases rockchip_int8_cases() {
  Cases cases;
  const auto add = [&](const char* name, const char* purpose, const Network& network,
                       int32_t cores = 1) {
    cases.emplace_back(name, purpose, [=](const Bench& bench) {
      Layers layers(ElementType::kInt8);
      const Layers::Id output = network(layers);
      return std::move(layers).run(output, rockchip::kTarget,
                                   *rockchip::compile::make_backend({cores}), bench);
    });
  };
  const auto add_layer = [&](const char* name, const char* purpose, std::array<int32_t, 3> size,
                             LayerShape shape) {
    add(name, purpose,
        [=](Layers& net) { return net.convolve(net.image(size[0], size[1], size[2]), shape); });
  };
  add_layer("convolution", "That a plain 3x3 layer runs", {8, 8, 32}, {.outputs = 32, .taps = 3});
  for (const Cases& probes : {rounding_probes(), stage_probes()})
    cases.insert(cases.end(), probes.begin(), probes.end());

  add_layer("packed_input", "An image of 3 channels, read as it is", {15, 15, 3},
            {.outputs = 16, .taps = 3, .stride = 2});
  add_layer("clamp", "ReLU and its upper bound behind a convolution", {8, 8, 16},
            {.outputs = 16, .clamps = true});
  add_layer("depthwise", "A depthwise layer with a stride", {11, 11, 72},
            {.taps = 3, .stride = 2, .depthwise = true});
  add("fused_sum", "A sum in the stages of a convolution", [](Layers& net) {
    const Layers::Id x = net.image(8, 8, 32);
    return net.add(x, net.convolve(x, {.outputs = 32, .clamps = true}));
  });
  add("product", "Multiplication of integers in EW", [](Layers& net) {
    const Layers::Id x = net.image(8, 8, 16);
    return net.multiply(x, net.image(8, 8, 16));
  });
  add("fused_table", "A table behind a convolution",
      [](Layers& net) { return net.look_up(net.convolve(net.image(8, 8, 16), {.outputs = 32})); });
  add("mean", "An average by a depthwise layer",
      [](Layers& net) { return net.mean(net.image(7, 7, 64)); });
  add("max_pool", "That the driver finishes a pooling task, and the PPU takes long rows",
      [](Layers& net) { return net.max_pool(net.image(5, 301, 16), 3, 2); });
  add("chain", "Linked tasks whose tensors share an arena", chain);
  add_layer("dilation", "Dilation", {12, 12, 16}, {.outputs = 16, .taps = 3, .dilation = 2});
  add_layer("kernel_9x9", "A kernel of more than 7 pixels a side", {12, 12, 16}, {.taps = 9});
  add_layer("row_tiles", "Tiles that reuse their weights", {96, 96, 64}, {.outputs = 2, .taps = 3});
  add_layer("column_tiles", "Tiles that cut rows into columns", {3, 1200, 128},
            {.outputs = 2, .taps = 3});
  add("two_cores", "Two cores that share each layer through ordinary tasks", chain, 2);
  add("three_cores", "Three cores that do", chain, 3);
  return cases;
}

}  // namespace npuforge::selftest
