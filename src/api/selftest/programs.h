// Programs that no Graph describes, and the running of any.
#pragma once

#include "api/selftest/cases.h"
#include "runtime/program.h"

namespace npuforge::selftest {

/// In the elements of `type`, which holds them exactly.
std::vector<uint8_t> stored(const Values& values, ElementType type);

/// Whole numbers, both ends included, that are the same on every machine.
Values noise(size_t count, int low, int high, uint32_t seed);

/// A tensor in a host buffer of its own.
ir::TensorId add_host_tensor(runtime::Program& program, ElementType type, ir::Shape shape);

/// The stored values of all outputs, one after another.
Values run_program(const runtime::Program& program, const std::vector<Values>& inputs,
                   const Bench& bench);

}  // namespace npuforge::selftest
