#include "api/run/descriptions.h"

#include <set>

#include "ir/nominal_scale.h"
#include "ir/zero_points.h"

namespace npuforge {
namespace {

class PortDescriber {
 public:
  void note(const ir::Operator& op) {
    const auto* rescale = std::get_if<ir::Rescale>(&op.operation);
    if (rescale && rescale->input_unsigned) unsigned_.insert(op.inputs[0]);
    if (rescale && rescale->output_unsigned) unsigned_.insert(op.outputs[0]);
  }

  std::vector<TensorInfo> describe(std::span<const ir::Tensor> tensors,
                                   std::span<const ir::TensorId> ids) const {
    std::vector<TensorInfo> infos;
    for (const ir::TensorId id : ids)
      infos.emplace_back(api::describe(tensors[id])).unsigned_bits = unsigned_.contains(id);
    return infos;
  }

 private:
  std::set<ir::TensorId> unsigned_;
};

}  // namespace

ElementType TensorInfo::value_type() const { return ir::as_unsigned_if(unsigned_bits, type); }

size_t TensorInfo::elements() const { return ir::element_count(shape); }

std::string TensorInfo::type_and_shape() const {
  return std::string(name_of(type)) + ir::to_string(shape);
}

TensorInfo api::describe(const ir::Tensor& tensor) {
  TensorInfo info{tensor.name, tensor.type, tensor.shape};
  if (ir::has_real_scale(tensor) && !numeric::is_float(tensor.type)) {
    info.scale = tensor.scale();
    info.zero_point = tensor.zero_point();
  }
  return info;
}

std::vector<TensorInfo> api::describe_ports(const ir::Graph& graph,
                                            std::span<const ir::TensorId> ids) {
  PortDescriber describer;
  for (const ir::Operator& op : graph.operators) describer.note(op);
  return describer.describe(graph.tensors, ids);
}

std::vector<TensorInfo> api::describe_ports(const runtime::Program& program,
                                            std::span<const ir::TensorId> ids) {
  PortDescriber describer;
  for (const runtime::Step& step : program.steps) {
    if (const auto* op = std::get_if<ir::Operator>(&step.work)) describer.note(*op);
  }
  std::vector<TensorInfo> ports = describer.describe(program.tensors, ids);
  for (TensorInfo& port : ports) port.channels_first = program.channels_first;
  return ports;
}

std::vector<OperatorInfo> api::describe(std::span<const runtime::SourceOperator> operators) {
  std::vector<OperatorInfo> infos;
  for (const runtime::SourceOperator& op : operators) {
    infos.push_back(
        {op.name, op.type, op.on_npu, op.reason, op.multiply_adds, op.jobs, op.weight_bytes});
  }
  return infos;
}

}  // namespace npuforge
