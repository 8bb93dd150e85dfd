#include "compiler/program_parts.h"

#include <memory>

#include "base/error.h"
#include "ir/verifier.h"

namespace npuforge::compiler {

ir::TensorId add_tensor(runtime::Program& program, ir::Tensor tensor,
                        std::optional<runtime::Location> location) {
  ir::verify(tensor);
  program.tensors.push_back(std::move(tensor));
  program.locations.push_back(location);
  return static_cast<ir::TensorId>(program.tensors.size() - 1);
}

base::ByteSpan add_constants(runtime::Program& program, std::string name, uint64_t size) {
  if (size > runtime::kMaxProgramBytes)
    base::reject("its constants need {} bytes, more than the NPU can address", size);
  const auto pages = std::make_shared<base::PageBuffer>(size);
  add_buffer(program, std::move(name), runtime::Memory::kDevice, {pages, pages->span()});
  return pages->span();
}

ir::Operation change_of_sign(ElementType type) {
  return ir::Quantize{{{numeric::Rescale::from_factor(1, numeric::Rounding::kHalfUp)},
                       numeric::lowest_8_bit(type),
                       numeric::highest_8_bit(type)}};
}

}  // namespace npuforge::compiler
