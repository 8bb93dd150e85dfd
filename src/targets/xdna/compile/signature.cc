#include "targets/xdna/compile/signature.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "targets/xdna/hw/array.h"

namespace npuforge::xdna {
namespace {

/// An xclbin has 64 bytes for "application:instance".
constexpr size_t kMaxNameBytes = 48;

std::string names_of(const std::vector<KernelPort>& ports) {
  std::string text;
  for (const KernelPort& port : ports) text += (text.empty() ? "" : ", ") + port.name;
  return text;
}

/// Keeps the shape of `input` where pixels lose or gain their last axis.
ArraySpec shaped_after(const ArraySpec& input, ElementType type, int64_t bytes) {
  constexpr int64_t kChannels = 4;
  if (bytes == input.bytes()) return input;
  ArraySpec output{type, input.shape};
  if (input.type == type && bytes == input.bytes() * kChannels) {
    output.shape.push_back(kChannels);
  } else if (input.type == type && bytes * kChannels == input.bytes() && input.shape.size() > 1 &&
             input.shape.back() == kChannels) {
    output.shape.pop_back();
  } else {
    output.shape = {bytes / static_cast<int64_t>(size_of(type))};
  }
  return output;
}

std::vector<ArraySpec> kernel_outputs(const Node& node) {
  const size_t count = node.kernel.buffers.size() - node.inputs.size();
  std::vector<ArraySpec> outputs =
      node.outputs.empty() ? infer_outputs(node.kernel, node.inputs) : node.outputs;
  if (outputs.size() != count)
    base::reject("it has the buffers {}, of which {} are outputs, but the call gives {} inputs",
                 names_of(node.kernel.buffers), outputs.size(), node.inputs.size());
  return outputs;
}

std::vector<ArraySpec> split_outputs(const Node& node) {
  ArraySpec part = node.inputs[0];
  if (node.parts < 1 || node.parts > kMemoryLayout.descriptors.count)
    base::reject("it cannot be split into {} parts", node.parts);
  if (part.shape.empty() || part.shape[0] % node.parts != 0)
    base::reject("the first axis of {} does not split into {} equal parts", part.to_string(),
                 node.parts);
  part.shape[0] /= node.parts;
  return {static_cast<size_t>(node.parts), part};
}

ArraySpec concatenated(const std::vector<ArraySpec>& parts) {
  ArraySpec whole = parts[0];
  if (whole.shape.empty()) base::reject("{} has no axis to join along", whole.to_string());
  whole.shape[0] = 0;
  for (const ArraySpec& part : parts) {
    if (part.type != whole.type || part.shape.size() != whole.shape.size() ||
        !std::equal(part.shape.begin() + 1, part.shape.end(), whole.shape.begin() + 1))
      base::reject("{} and {} cannot be joined: they may differ only in the first axis",
                   parts[0].to_string(), part.to_string());
    whole.shape[0] += part.shape[0];
  }
  return whole;
}

}  // namespace

void check_name(std::string_view name, std::string_view of_what, std::string_view also) {
  const auto is_letter = [](char letter) {
    return letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           static_cast<unsigned char>(letter) >= 0x80;
  };
  const auto is_allowed = [&](char letter) {
    return is_letter(letter) || (letter >= '0' && letter <= '9') || also.find(letter) != also.npos;
  };
  if (name.empty() || name.size() > kMaxNameBytes || !is_letter(name[0]) ||
      !std::ranges::all_of(name, is_allowed))
    base::reject(
        "'{}' cannot name {}; start with a letter, and use up to {} letters, digits or _{}",
        base::printable(name), of_what, kMaxNameBytes, also);
}

void check_kernel(const HostKernel& kernel) {
  check_name(kernel.name, "a kernel");
  if (!kernel.instantiate) base::reject("the kernel {} has no function", kernel.name);
  std::set<std::string> seen;
  for (const auto* ports : {&kernel.buffers, &kernel.parameters}) {
    for (const KernelPort& port : *ports) {
      check_name(port.name, "a port");
      if (!seen.insert(port.name).second)
        base::reject("the kernel {} has two ports named {}", kernel.name, port.name);
    }
  }
  for (const KernelPort& port : kernel.parameters)
    if (!numeric::is_scalar_type(port.type))
      base::reject("{}.{} is {}, but a run-time parameter has at most 32 bits", kernel.name,
                   port.name, name_of(port.type));
}

void check_arity(const Node& node, size_t inputs, size_t parameters) {
  // Only the wait for an input holds a core back until the sequence has written its parameters.
  if (inputs == 0) base::reject("{} is called without an array, but needs an input", node.name);
  if (node.is_kernel() && inputs >= node.kernel.buffers.size())
    base::reject("{} is called with {} arrays, which leaves none of its buffers ({}) as an output",
                 node.name, inputs, names_of(node.kernel.buffers));
  if (!node.is_kernel() && node.kind != Node::Kind::kConcat && inputs != 1)
    base::reject("{} takes one array, but is called with {}", node.name, inputs);
  if (parameters != node.kernel.parameters.size())
    base::reject("{} takes {} parameters ({}), but is called with {}", node.name,
                 node.kernel.parameters.size(), names_of(node.kernel.parameters), parameters);
}

std::vector<numeric::Scalar> encode_parameters(const Node& node, std::span<const double> values) {
  std::vector<numeric::Scalar> scalars;
  for (size_t index = 0; index < values.size(); ++index) {
    const KernelPort& port = node.kernel.parameters[index];
    base::within(node.name + "." + port.name, [&] {
      scalars.push_back(numeric::Scalar::of(port.type, values[index]));
      if (node.turns > 0 && scalars[index] != node.parameters[index])
        base::reject(
            "it was {} and is now {}, but a parameter is written once for all turns; pass what "
            "changes in a buffer",
            node.parameters[index].to_string(), scalars[index].to_string());
    });
  }
  return scalars;
}

std::vector<ArraySpec> infer_outputs(const HostKernel& kernel, std::span<const ArraySpec> inputs) {
  if (inputs.empty()) base::reject("it needs an input");
  std::vector<ArraySpec> outputs;
  if (kernel.output_bytes) {
    std::vector<size_t> input_bytes;
    for (const ArraySpec& input : inputs) input_bytes.push_back(input.bytes());
    for (const size_t bytes : kernel.output_bytes(input_bytes))
      outputs.push_back(
          shaped_after(inputs[0], kernel.buffers.back().type, static_cast<int64_t>(bytes)));
    if (inputs.size() + outputs.size() != kernel.buffers.size())
      base::reject("it has the buffers {}, of which {} are inputs, but the call gives {}",
                   names_of(kernel.buffers), kernel.buffers.size() - outputs.size(), inputs.size());
    return outputs;
  }
  for (size_t port = inputs.size(); port < kernel.buffers.size(); ++port) {
    if (kernel.buffers[port].type != kernel.buffers[0].type)
      base::reject(
          "the shape of {} is unknown, as its type is not that of {}; declare it (in "
          "Python: set its `array`, or give a behavioralfx)",
          kernel.buffers[port].name, kernel.buffers[0].name);
    outputs.push_back(inputs[0]);
  }
  return outputs;
}

std::vector<ArraySpec> outputs_of(const Node& node) {
  if (node.is_kernel()) return kernel_outputs(node);
  if (node.kind == Node::Kind::kSplit) return split_outputs(node);
  return {node.kind == Node::Kind::kConcat ? concatenated(node.inputs) : node.inputs[0]};
}

}  // namespace npuforge::xdna
