// Single works of the RK3588, with registers that no Graph could ask for.
#pragma once

#include "api/selftest/cases.h"
#include "targets/rockchip/compile/work.h"

namespace npuforge::selftest {

/// Fields to change after the work is encoded.
using Settings = std::vector<std::pair<rockchip::Field, int64_t>>;

/// Of the inputs of passes and poolings, whose values come pixel by pixel.
constexpr int32_t kPassChannels = 16;

/// The stage EW, if there is one, reads the input again.
Runner pass_runner(rockchip::Precision type, const Values& inputs,
                   const rockchip::compile::Stages& stages, const Settings& settings = {});

/// Of 2x2 blocks of an image of two rows.
Runner pooling_runner(rockchip::Precision type, const Values& inputs, bool average,
                      const Settings& settings = {});

/// A 1x1 convolution into int32 or float32.
struct Product {
  rockchip::Precision type;
  size_t depth;
  Values pixels;   ///< [pixel][depth]
  Values kernels;  ///< [kernel][depth]

  Runner runner() const;
  /// `sum` gets the products of one result in the order of their channels.
  Rule rule(std::string name, const std::function<double(Values)>& sum) const;
};

/// Its entries are 0 and `kZigzagHeight` in turn.
constexpr int kZigzagHeight = 96;
std::shared_ptr<const rockchip::compile::Table> zigzag_table();
/// `way` gives the weight of the entry above, for an input so far toward it.
double zigzag_at(double x, double (*way)(double part));

}  // namespace npuforge::selftest
