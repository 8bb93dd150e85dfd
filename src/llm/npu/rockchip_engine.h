// The products with a model's weights on the RK3588's NPU, in FP16 with float32 sums.
#pragma once

#include "llm/model/matrix_product.h"
#include "llm/pack/pack.h"
#include "runtime/device.h"

namespace npuforge::llm {

/// An Error if the matrices of `pack` do not fit the NPU's addresses. It reads none of them.
void expect_room_on_rockchip(const Pack& pack);

/// `device` and `pool` outlive the engine. It works on all the NPU's cores.
std::unique_ptr<MatrixEngine> make_rockchip_engine(runtime::Device& device, base::ThreadPool& pool);

}  // namespace npuforge::llm
