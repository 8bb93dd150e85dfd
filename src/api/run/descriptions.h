// From the records of the inner layers to the public ones.
#pragma once

#include <span>
#include <vector>

#include "npuforge/program.h"
#include "runtime/program.h"

namespace npuforge::api {

TensorInfo describe(const ir::Tensor& tensor);
/// `ids` are inputs or outputs.
std::vector<TensorInfo> describe_ports(const ir::Graph& graph, std::span<const ir::TensorId> ids);
std::vector<TensorInfo> describe_ports(const runtime::Program& program,
                                       std::span<const ir::TensorId> ids);
std::vector<OperatorInfo> describe(std::span<const runtime::SourceOperator> operators);

}  // namespace npuforge::api
