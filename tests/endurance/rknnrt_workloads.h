// The workloads that go through librknnrt.so, on the simulator. A call that fails throws an Error.
#pragma once

#include "endurance/workloads.h"

namespace npuforge::test {

/// Gives the first output. A duplicate runs on three cores, with its first input in bound memory.
std::unique_ptr<Loaded> load_rknn_context(const std::string& path);

/// A product of two square matrices.
std::unique_ptr<Loaded> load_rknn_matmul(int side);

}  // namespace npuforge::test
