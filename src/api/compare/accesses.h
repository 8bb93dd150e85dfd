// What a Program reads and writes of its activations, moment by moment.
#pragma once

#include <vector>

#include "runtime/program.h"

namespace npuforge::api {

struct Range {
  runtime::Location start;
  uint64_t bytes = 0;
};

/// One host step or one NPU job.
struct Moment {
  std::vector<Range> reads;
  std::vector<Range> writes;
};

/// The jobs of one command stream that npuforge compiled for a Vivante NPU, from their descriptors.
/// `relocations` are the program's, by buffer.
std::vector<Moment> vivante_moments(const runtime::Program& program, const runtime::DeviceJob& job,
                                    std::span<const std::vector<runtime::Relocation>> relocations);

struct LayerMoment {
  size_t layer = 0;
  Moment moment;
};

/// The same for an RK3588, from the registers. Consecutive tasks of one layer are one moment.
std::vector<LayerMoment> rockchip_moments(
    const runtime::Program& program, const runtime::DeviceJob& job,
    std::span<const std::vector<runtime::Relocation>> relocations);

}  // namespace npuforge::api
