// The workloads that go through librknnrt.so, on the simulator. A call that fails throws an Error.
#pragma once

#include "endurance/workloads.h"

namespace npuforge::test {

/// Of a model with one input. A duplicate runs on all three cores, and on bound memory.
std::unique_ptr<Loaded> load_rknn_context(const std::string& path);

/// A product of two square matrices.
std::unique_ptr<Loaded> load_rknn_matmul(int side);

}  // namespace npuforge::test
