#include "ir/printer.h"

#include "base/error.h"
#include "ir/attributes.h"

namespace npuforge::ir {
namespace {

std::string list(std::span<const TensorId> ids) {
  std::string text;
  for (const TensorId id : ids) text += fmt::format("{}%{}", text.empty() ? "" : ", ", id);
  return text;
}

}  // namespace

std::string to_string(const Node& node) {
  const Operator& op = node.op();
  const std::string attributes = format_attributes(op.operation);
  if (op.outputs.empty())
    return fmt::format("{}({}) {}", name_of(op.operation), list(op.inputs), attributes);
  return fmt::format("{} = {}({}) {}{}{}{}", list(op.outputs), name_of(op.operation),
                     list(op.inputs), name_of(node.output().type), to_string(node.output().shape),
                     attributes.empty() ? "" : " ", attributes);
}

std::string type_of(const Operator& op) {
  return op.source_type.empty() ? std::string(name_of(op.operation)) : op.source_type;
}

}  // namespace npuforge::ir
