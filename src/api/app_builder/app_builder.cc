#include "npuforge/app_builder.h"

#include <algorithm>

#include "base/drafts.h"
#include "base/error.h"
#include "targets/xdna/compile/behaviour.h"
#include "targets/xdna/compile/compile.h"
#include "targets/xdna/compile/describe.h"
#include "targets/xdna/compile/signature.h"

namespace npuforge {
namespace {

using xdna::Node;

constexpr std::string_view kOwn = "own:";
constexpr const char* kMemoryName = "mtbuffer";

std::vector<int64_t> dense_strides(const ArraySpec& spec) {
  std::vector<int64_t> strides;
  strides.reserve(spec.shape.size());
  int64_t stride = spec.bytes();
  for (const int64_t size : spec.shape) strides.push_back(stride /= size);
  return strides;
}

int add_kernel(xdna::Graph& graph, const HostKernel& kernel, std::string bound_as,
               const KernelOptions& options) {
  return graph.add_node({.name = options.name.empty() ? kernel.name : options.name,
                         .kernel = kernel,
                         .bound_as = std::move(bound_as),
                         .row = options.row,
                         .outputs = options.outputs},
                        !options.name.empty());
}

}  // namespace

AppArray::AppArray(std::shared_ptr<xdna::Graph> graph, xdna::Value value)
    : graph_(std::move(graph)), value_(std::make_shared<xdna::Value>(std::move(value))) {}

const ArraySpec& AppArray::spec() const { return value_->spec; }

const xdna::Value& AppArray::value_in(const std::shared_ptr<xdna::Graph>& graph) const {
  if (graph != graph_)
    base::reject("an array of the application {} is used in {}, which another builder makes",
                 graph_->name(), graph->name());
  return *value_;
}

const xdna::Value& AppArray::host_view() const {
  if (!value_->source.is_host())
    base::reject("{} is a result, which moves as a whole; split it in the memory tile",
                 graph_->source_name(value_->source));
  return *value_;
}

AppArray AppArray::operator[](int64_t index) const {
  xdna::Value row = *slice(0, index, index + 1).value_;
  row.spec.shape.erase(row.spec.shape.begin());
  row.strides.erase(row.strides.begin());
  return {graph_, std::move(row)};
}

AppArray AppArray::slice(int axis, int64_t begin, int64_t end) const {
  xdna::Value view = host_view();
  if (axis < 0 || axis >= std::ssize(view.strides) || begin < 0 || begin >= end ||
      end > view.spec.shape[axis])
    base::reject("{}: {} has no slice from {} to {} along axis {}",
                 graph_->buffers()[view.buffer].name, view.spec.to_string(), begin, end, axis);
  view.offset += begin * view.strides[axis];
  view.spec.shape[axis] = end - begin;
  return {graph_, std::move(view)};
}

AppArray AppArray::reshape(const ArraySpec& spec) const {
  xdna::Value value = *value_;
  if (spec.bytes() != value.spec.bytes())
    base::reject("{} cannot become {}, which has another size", value.spec.to_string(),
                 spec.to_string());
  const std::vector<int64_t> dense = dense_strides(value.spec);
  for (size_t axis = 0; axis < value.strides.size(); ++axis)
    if (value.spec.shape[axis] > 1 && value.strides[axis] != dense[axis])
      base::reject("the slice {} of {} has gaps; reshape before slicing", value.spec.to_string(),
                   graph_->buffers()[value.buffer].name);
  value.spec = spec;
  if (value.source.is_host()) value.strides = dense_strides(spec);
  return {graph_, std::move(value)};
}

AppArray AppArray::strided(const ArraySpec& spec, int64_t offset,
                           std::vector<int64_t> strides) const {
  xdna::Value view = host_view();
  const xdna::HostBuffer& buffer = graph_->buffers()[view.buffer];
  base::within(buffer.name, [&] { return spec.bytes(); });
  if (strides.size() != spec.shape.size())
    base::reject("{} needs {} strides, but {} are given", spec.to_string(), spec.shape.size(),
                 strides.size());
  // Doubles cannot overflow here, and are exact for every view that fits.
  double first = static_cast<double>(view.offset) + static_cast<double>(offset);
  double end = first + static_cast<double>(size_of(spec.type));
  for (size_t axis = 0; axis < strides.size(); ++axis)
    (strides[axis] < 0 ? first : end) +=
        static_cast<double>(strides[axis]) * static_cast<double>(spec.shape[axis] - 1);
  if (first < 0 || end > static_cast<double>(buffer.spec.bytes()))
    base::reject("the view {} covers the bytes {} to {} of {}, which has {}", spec.to_string(),
                 first, end, buffer.name, buffer.spec.bytes());
  view.spec = spec;
  view.offset += offset;
  view.strides = std::move(strides);
  return {graph_, std::move(view)};
}

void AppArray::write(const AppArray& result) const {
  graph_->write(*value_, result.value_in(graph_));
}

const std::string& AppNode::name() const { return graph_->nodes()[index_].name; }

std::vector<AppArray> AppNode::call(const std::vector<AppArray>& inputs,
                                    const std::vector<double>& parameters) const {
  std::vector<xdna::Value> values;
  values.reserve(inputs.size());
  for (const AppArray& input : inputs) values.push_back(input.value_in(graph_));
  std::vector<AppArray> results;
  for (xdna::Value& result : graph_->call(index_, values, parameters))
    results.push_back({graph_, std::move(result)});
  return results;
}

AppArray AppNode::operator()(const std::vector<AppArray>& inputs,
                             const std::vector<double>& parameters) const {
  const std::vector<AppArray> results = call(inputs, parameters);
  if (results.size() != 1)
    base::reject("{} has {} outputs; get them with call()", name(), results.size());
  return results[0];
}

AppBuilder::AppBuilder(std::string name) : graph_(std::make_shared<xdna::Graph>(std::move(name))) {}

AppArray AppBuilder::buffer(std::string name, const ArraySpec& spec) {
  const int buffer = graph_->add_buffer(std::move(name), spec);
  return {graph_, {.spec = spec, .buffer = buffer, .strides = dense_strides(spec)}};
}

AppNode AppBuilder::kernel(std::string_view library_name, const KernelOptions& options) {
  const HostKernel* kernel = find_kernel(library_name);
  if (!kernel) {
    std::string names;
    for (const HostKernel& known : library_kernels()) names += " " + known.name;
    base::reject("the library has no kernel '{}'; it has{}", base::printable(library_name), names);
  }
  return {graph_, add_kernel(*graph_, *kernel, "library:" + kernel->name, options)};
}

AppNode AppBuilder::kernel(const HostKernel& own, const KernelOptions& options) {
  const std::string& name = options.bound_as.empty() ? own.name : options.bound_as;
  xdna::check_name(name, "a kernel");
  return {graph_, add_kernel(*graph_, own, std::string(kOwn) + name, options)};
}

AppNode AppBuilder::pass_through() {
  return {graph_, graph_->add_node({Node::Kind::kPassThrough, kMemoryName})};
}

AppNode AppBuilder::split(int parts) {
  return {graph_, graph_->add_node({Node::Kind::kSplit, kMemoryName, parts})};
}

AppNode AppBuilder::concat() {
  return {graph_, graph_->add_node({Node::Kind::kConcat, kMemoryName})};
}

void AppBuilder::run(const std::vector<std::span<uint8_t>>& buffers) const {
  base::within(graph_->name(), [&] { xdna::run_directly(*graph_, buffers); });
}

std::string AppBuilder::build(const std::string& folder) const { return build(folder, {}); }

std::string AppBuilder::build(
    const std::string& folder,
    const std::map<std::string, std::span<const uint8_t>>& objects) const {
  const xdna::ApplicationFiles files =
      base::within(graph_->name(), [&] { return xdna::compile(*graph_); });
  const std::string stem = (folder.empty() ? "" : folder + "/") + graph_->name();
  base::Drafts drafts;
  drafts.add(stem + ".json", {base::bytes_of(files.metadata)});
  drafts.add(stem + ".seq", {base::bytes_of(files.sequence)});
  for (const auto& [function, object] : objects)
    drafts.add(fmt::format("{}.{}.so", stem, function), {object});
  drafts.add(stem + ".xclbin", {files.xclbin});
  drafts.publish();
  return stem + ".xclbin";
}

std::vector<HostKernel> AppBuilder::own_kernels() const {
  std::vector<HostKernel> kernels;
  for (const Node& node : graph_->nodes()) {
    if (!node.bound_as.starts_with(kOwn)) continue;
    const std::string name = node.bound_as.substr(kOwn.size());
    if (std::ranges::count(kernels, name, &HostKernel::name) == 0)
      kernels.emplace_back(node.kernel).name = name;
  }
  return kernels;
}

std::string AppBuilder::metadata() const {
  return base::within(graph_->name(), [&] {
    return xdna::write_metadata(xdna::metadata_of(*graph_, xdna::lay_out(*graph_)));
  });
}

std::string AppBuilder::drawing() const {
  return base::within(graph_->name(), [&] { return xdna::draw(*graph_, xdna::lay_out(*graph_)); });
}

std::vector<ArraySpec> default_outputs(const HostKernel& kernel,
                                       std::span<const ArraySpec> inputs) {
  return base::within(kernel.name, [&] { return xdna::infer_outputs(kernel, inputs); });
}

}  // namespace npuforge
