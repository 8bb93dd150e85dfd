#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "api/selftest/layers.h"
#include "api/selftest/programs.h"
#include "numeric/float16.h"
#include "targets/vivante/compile/backend.h"
#include "targets/vivante/compile/emitter.h"
#include "targets/vivante/hw/tp_table.h"

namespace npuforge::selftest {
namespace {

using vivante::Chip;

constexpr int kZeroPoint = 128;

double to_byte(double steps) { return std::clamp(nearest(steps) + kZeroPoint, 0.0, 255.0); }

Runner runner(const Chip& chip, Network network) {
  return [&chip, network = std::move(network)](const Bench& bench) {
    Layers layers(ElementType::kUint8);
    const Layers::Id output = network(layers);
    return std::move(layers).run(output, chip.target, *vivante::make_backend(chip), bench);
  };
}

/// An NN job that does nothing but scale known sums.
struct ScaledSums {
  Values biases;
  float factor;

  /// Each channel's sweep crosses the border between two results, so that the place of its step
  /// shows an error of one unit in the sum. The borders span eight powers of two.
  static ScaledSums at_steps(float factor) {
    Values biases;
    for (const double result : {0, 1, 2, 3, 4, 6, 9, 13, 19, 28, 41, 59, 77, 94, 109, 123}) {
      for (const int sign : {1, -1}) biases.push_back(sign * std::round((result + 0.5) / factor));
    }
    return {biases, factor};
  }

  /// In the order of the output.
  Values sums() const {
    Values values;
    for (const double x : ramp(kSweepFirst, kSweep)) {
      for (const double bias : biases) values.push_back(bias + x);
    }
    return values;
  }

  Rule rule(std::string name, const std::function<double(double)>& steps_of_sum) const {
    return {std::move(name), each(sums(), [&](double sum) { return to_byte(steps_of_sum(sum)); })};
  }

  auto on(const Chip& chip) const {
    return runner(chip, [*this](Layers& layers) { return layers.scaled_sums(biases, factor); });
  }
};

Case ties(const Chip& chip) {
  const ScaledSums job{{0, 1}, 0.25F};
  return {"nn_ties", "How the NN cores round a scaled sum", job.on(chip),
          rounding_rules(each(job.sums(), [](double sum) { return sum / 4; }), kZeroPoint)};
}

Case roundings(const Chip& chip) {
  const ScaledSums job{{0, 256}, 77.0F / 512};
  const auto twice = numeric::Rescale::from_factor(job.factor, numeric::Rounding::kDouble);
  return {"nn_roundings",
          "Whether the NN cores round once, or after the multiplier and again after the shift",
          job.on(chip),
          {job.rule("once", [&](double sum) { return sum * job.factor; }),
           job.rule("twice, as TFLite does",
                    [&](double sum) { return twice.apply(static_cast<int32_t>(sum)); })}};
}

Case sum_width(const Chip& chip) {
  // Any multiplier holds this factor's four bits.
  const ScaledSums job = ScaledSums::at_steps(0x1.6p-22F);
  std::vector<Rule> rules{job.rule("the whole sum", [&](double sum) { return sum * job.factor; })};
  for (const int bits : {24, 23, 16}) {
    rules.push_back(job.rule(fmt::format("cut to {} significant bits", bits),
                             [&](double sum) { return cut_to_bits(sum, bits) * job.factor; }));
    rules.push_back(job.rule(fmt::format("rounded to {} significant bits", bits),
                             [&](double sum) { return round_to_bits(sum, bits) * job.factor; }));
  }
  rules.push_back(job.rule("saturated at 24 bits",
                           [&](double sum) { return saturate_to_bits(sum, 24) * job.factor; }));
  return {"nn_sum_width", "Whether the NN cores narrow a sum before they multiply it", job.on(chip),
          rules};
}

Case multiplier_width(const Chip& chip) {
  const ScaledSums job = ScaledSums::at_steps(0x1.fffffep-16F);
  std::vector<Rule> rules;
  for (const int bits : {23, 19, 15, 14, 12, 7}) {
    if (bits > vivante::NnDescriptor::kMultiplierBits && !chip.is_v8()) continue;
    rules.push_back(job.rule(fmt::format("{} bits", bits),
                             [&](double sum) { return sum * cut_to_bits(job.factor, bits + 1); }));
  }
  return {"nn_multiplier_width", "How many bits of the multiplier's fraction count", job.on(chip),
          rules};
}

Case negative_shift(const Chip& chip) {
  const ScaledSums job{{0, 1}, 3};
  return {"nn_negative_shift",
          "Whether version 8 takes its shift as signed, which a factor of 2 or more needs",
          job.on(chip),
          {job.rule("signed", [&](double sum) { return sum * job.factor; }),
           job.rule("unsigned", [](double /*sum*/) { return 0; })}};
}

/// One TP job on 256 `inputs`, which are less `zero_point`. FP16 holds each entry exactly.
Runner table_runner(const Chip& chip, double (*entry_at)(size_t), float scale, const Values& inputs,
                    uint8_t zero_point) {
  constexpr int kMoreFractionBits = 5;
  vivante::TpTable table{{}, zero_point, kZeroPoint, scale};
  for (size_t index = 0; index < vivante::kTableEntries; ++index) {
    table.entries.push_back(numeric::to_float16(static_cast<float>(entry_at(index)))
                            << kMoreFractionBits);
  }
  return [=, &chip](const Bench& bench) {
    const vivante::ImageSize image{8, 8, 4};
    runtime::Program program{.target = std::string(chip.target), .operators = {{.on_npu = true}}};
    program.inputs = {add_host_tensor(program, ElementType::kUint8, {256})};
    program.outputs = {add_host_tensor(program, ElementType::kUint8, {256})};
    vivante::Emitter().emit({.values = {{image.bytes()}, {image.bytes()}},
                             .uploads = {{program.inputs[0], 0, 0}},
                             .jobs = {{vivante::look_up(image, table, chip), 0, 1, 0}},
                             .downloads = {{program.outputs[0], 1, 0}}},
                            program);
    return run_program(program, {each(inputs, [&](double x) { return x + zero_point; })}, bench);
  };
}

Case table_ties(const Chip& chip) {
  // Each of these has an entry of its own.
  const Values inputs = each(ramp(0, 256), [](double i) { return std::fmod(i, 64) - 32; });
  const auto identity = [](size_t index) {
    return std::clamp(vivante::table_argument(index), -256.0, 256.0);
  };
  return {"tp_ties", "How a TP rounds a scaled entry of its table",
          table_runner(chip, identity, 0.25F, inputs, kZeroPoint),
          rounding_rules(each(inputs, [](double x) { return x / 4; }), kZeroPoint)};
}

Case table_interpolation(const Chip& chip) {
  constexpr int kInputZeroPoint = 80;
  const Values inputs = ramp(-kInputZeroPoint, 256);
  const auto zigzag = [](size_t index) { return index % 2 == 0 ? 0.0 : 96.0; };
  // `way` gives the weight of the entry further from zero, for an input so far toward it.
  const auto rule = [&](const char* name, double (*way)(double)) {
    return Rule{name, each(inputs, [&](double x) {
                  const size_t index =
                      numeric::to_float16(static_cast<float>(x)) >> vivante::kTableIndexShift;
                  const double from = vivante::table_argument(index);
                  const double part = (x - from) / (vivante::table_argument(index + 1) - from);
                  return to_byte(zigzag(index) + (zigzag(index + 1) - zigzag(index)) * way(part));
                })};
  };
  return {"tp_interpolation",
          "What a TP makes of an input between two entries of its table",
          table_runner(chip, zigzag, 1, inputs, kInputZeroPoint),
          {rule("a straight line", [](double part) { return part; }),
           rule("a line in four steps", [](double part) { return std::floor(part * 4) / 4; }),
           rule("the nearest entry", nearest),
           rule("the entry toward zero", [](double /*part*/) { return 0.0; })}};
}

Layers::Id chain(Layers& net) {
  Layers::Id x = net.convolve(net.image(13, 11, 3), {.outputs = 12, .taps = 3});
  for (int block = 0; block < 4; ++block) {
    const Layers::Id wide = net.convolve(x, {.outputs = 20 + block});
    x = net.add(x, net.convolve(net.convolve(wide, {.taps = 3, .depthwise = true}), {12}));
  }
  return x;
}

}  // namespace

Cases vivante_cases(const Chip& chip) {
  Cases cases;
  const auto add = [&](const char* name, const char* purpose, Network network) {
    cases.emplace_back(name, purpose, runner(chip, std::move(network)));
  };
  const auto add_layer = [&](const char* name, const char* purpose, int32_t side, int32_t channels,
                             LayerShape shape) {
    add(name, purpose,
        [=](Layers& net) { return net.convolve(net.image(side, side, channels), shape); });
  };
  add_layer("convolution", "That a plain 3x3 layer runs, with this chip's coefficients", 8, 8,
            {.outputs = 16, .taps = 3});
  cases.insert(cases.end(), {ties(chip), roundings(chip), sum_width(chip), multiplier_width(chip)});
  if (chip.is_v8()) cases.push_back(negative_shift(chip));
  cases.insert(cases.end(), {table_ties(chip), table_interpolation(chip)});

  add("table", "A table that the compiler fitted",
      [](Layers& net) { return net.look_up(net.image(9, 9, 8)); });
  add_layer("depthwise", "A 3x3 depthwise layer", 9, 16, {.taps = 3, .depthwise = true});
  add_layer("uneven_cores", "Cores with different numbers of kernels", 7, 5,
            {.outputs = 11, .taps = 3});
  add_layer("first_pixel_pooling", "First-pixel pooling with an offset", 11, 8,
            {.taps = 9, .stride = 2, .depthwise = true});
  add_layer("stride_2", "A reshuffle by 2", 11, 3, {.taps = 3, .stride = 2});
  add_layer("stride_3", "A reshuffle by 3", 13, 3, {.taps = 3, .stride = 3});
  add_layer("border_reshuffle", "A reshuffle of an image that is mostly border", 2, 3,
            {.outputs = 48, .taps = 5, .stride = 2});
  add("pad_planar", "PAD of a planar image", [](Layers& net) {
    return net.convolve(net.pad(net.convolve(net.image(6, 7, 4), {}), {0, 1, 2, 0}, {0, 2, 1, 0}),
                        {});
  });
  add("pad_planes", "PAD by more than one plane", [](Layers& net) {
    return net.convolve(net.pad(net.convolve(net.image(6, 7, 4), {}), {0, 0, 0, 2}, {0, 0, 0, 3}),
                        {});
  });
  add("max_pool", "Max pooling in the TPs",
      [](Layers& net) { return net.max_pool(net.image(11, 11, 6), 3, 2); });
  add("concatenation", "Jobs that write into parts of one tensor", [](Layers& net) {
    const Layers::Id x = net.image(5, 7, 4);
    const Layers::Id first = net.convolve(x, {.outputs = 5});
    return net.join(first, net.convolve(x, {.outputs = 6, .taps = 3}));
  });
  add("add", "ADD", [](Layers& net) {
    const Layers::Id x = net.image(8, 8, 8);
    return net.add(x, net.convolve(x, {}));
  });
  add("subtract", "SUB, whose weights lie on both sides of their zero point", [](Layers& net) {
    const Layers::Id x = net.image(8, 8, 8);
    return net.subtract(x, net.convolve(x, {}));
  });
  add("add_folded", "ADD of an image whose pixels make no usual rectangle", [](Layers& net) {
    const Layers::Id x = net.image(1, 67, 259);
    return net.add(x, net.convolve(x, {.outputs = 259}));
  });
  add("chain", "Seventeen layers in one submission, whose tensors share an arena", chain);
  add_layer("many_weights", "Coefficients that outgrow the SRAM", 4, 256,
            {.outputs = 256, .taps = 3});
  add_layer("large_image", "Many tiles, at a size of which Mesa lists failures", 112, 8,
            {.outputs = 4, .taps = 5});
  add_layer("kernel_9x9", "A 9x9 kernel at an offset of 4", 12, 4, {.taps = 9});
  add_layer("depthwise_9x9", "A 9x9 depthwise layer", 12, 8, {.taps = 9, .depthwise = true});
  return cases;
}

}  // namespace npuforge::selftest
