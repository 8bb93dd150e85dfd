#include "targets/vivante/compile/transfers.h"

#include "compiler/program_parts.h"

namespace npuforge::vivante {
namespace {

using runtime::Program;

/// A tensor of unsigned bytes with the same real values.
ir::TensorId add_unsigned_twin(ir::TensorId original, std::optional<runtime::Location> location,
                               Program& program) {
  ir::Tensor twin = program.tensors[original];
  twin.name += location ? " (on the NPU)" : " (unsigned)";
  twin.quantization.zero_points = {unsigned_zero_point(twin)};
  twin.type = ElementType::kUint8;
  return compiler::add_tensor(program, std::move(twin), location);
}

void add_copy(ir::TensorId from, ir::TensorId to, uint32_t source, Program& program) {
  const ir::Tensor& target = program.tensors[to];
  ir::Operation operation = ir::Reshape{target.shape};
  if (program.tensors[from].type != target.type) operation = compiler::change_of_sign(target.type);
  program.steps.push_back(
      {ir::Operator{target.name, std::move(operation), {from}, {to}}, {source}});
}

}  // namespace

void add_upload(const Transfer& transfer, runtime::Location on_device, Program& program) {
  add_copy(transfer.tensor, add_unsigned_twin(transfer.tensor, on_device, program), transfer.source,
           program);
}

void add_download(const Transfer& transfer, runtime::Location on_device, Program& program) {
  ir::TensorId from = add_unsigned_twin(transfer.tensor, on_device, program);
  if (program.tensors[transfer.tensor].type != ElementType::kUint8) {
    // A board's device memory is uncached: fetch it in one sweep, not byte by byte.
    const ir::TensorId fetched = add_unsigned_twin(transfer.tensor, std::nullopt, program);
    add_copy(from, fetched, transfer.source, program);
    from = fetched;
  }
  add_copy(from, transfer.tensor, transfer.source, program);
}

}  // namespace npuforge::vivante
