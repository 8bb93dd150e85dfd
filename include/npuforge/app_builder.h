// Building an AMD XDNA application from a call graph. Link npuforge::app_builder.
//
//   AppBuilder app("brighten");
//   const AppArray in = app.buffer("in", {ElementType::kUint8, {720, 5120}});
//   const AppArray out = app.buffer("out", {ElementType::kUint8, {720, 5120}});
//   const AppNode add = app.kernel("plusn");
//   for (int row = 0; row < 720; ++row) out[row].write(add({in[row]}, {5120, 16}));
//   app.build();  // brighten.xclbin, brighten.seq and brighten.json
//
// Calls compute nothing: they are recorded. docs/xdna-builder.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "npuforge/array_spec.h"
#include "npuforge/host_kernel.h"

namespace npuforge {

namespace xdna {
class Graph;
struct Value;
}  // namespace xdna

/// Stands for a view of a host buffer, or for the result of a call. A result moves as a whole, so
/// it can be reshaped but not sliced.
class AppArray {
 public:
  const ArraySpec& spec() const;

  /// Along the first axis, which it drops.
  AppArray operator[](int64_t index) const;
  AppArray slice(int axis, int64_t begin, int64_t end) const;
  /// The same bytes as another type or shape. A view has to be dense.
  AppArray reshape(const ArraySpec& spec) const;
  /// Any view of the same host buffer. `offset`, from this view's start, and `strides` count bytes.
  AppArray strided(const ArraySpec& spec, int64_t offset, std::vector<int64_t> strides) const;

  /// Sends `result` to this view. They must have the same type and size.
  void write(const AppArray& result) const;

 private:
  friend class AppBuilder;
  friend class AppNode;
  AppArray(std::shared_ptr<xdna::Graph> graph, xdna::Value value);
  const xdna::Value& value_in(const std::shared_ptr<xdna::Graph>& graph) const;
  const xdna::Value& host_view() const;

  std::shared_ptr<xdna::Graph> graph_;
  std::shared_ptr<const xdna::Value> value_;
};

/// A kernel on its core, or a buffer in the memory tile. Make it once, and call it in each turn.
class AppNode {
 public:
  const std::string& name() const;

  /// `inputs` go to the first buffer ports, and the others are returned. `parameters` are encoded
  /// by their types, and become the application's defaults.
  std::vector<AppArray> call(const std::vector<AppArray>& inputs,
                             const std::vector<double>& parameters = {}) const;
  /// The same for a node with one output.
  AppArray operator()(const std::vector<AppArray>& inputs,
                      const std::vector<double>& parameters = {}) const;

 private:
  friend class AppBuilder;
  AppNode(std::shared_ptr<xdna::Graph> graph, int index)
      : graph_(std::move(graph)), index_(index) {}

  std::shared_ptr<xdna::Graph> graph_;
  int index_;
};

struct KernelOptions {
  /// Default: `default_outputs`.
  std::vector<ArraySpec> outputs;
  /// Pins it to a compute tile: 2 to 5.
  std::optional<int> row;
  /// Of the instance. Default: the kernel's name and a number, as in "plusn_0".
  std::string name;
  /// The name under which a runner looks for it in `AppOptions::kernels`. Default: the kernel's.
  /// Kernels that share it must be the same.
  std::string bound_as;
};

class AppBuilder {
 public:
  explicit AppBuilder(std::string name);

  /// A call takes the buffers that are read, in the order of their making, then those written.
  AppArray buffer(std::string name, const ArraySpec& spec);

  /// One of `library_kernels`.
  AppNode kernel(std::string_view library_name, const KernelOptions& options = {});
  AppNode kernel(const HostKernel& own, const KernelOptions& options = {});

  /// Buffers in the memory tile. Splitting and joining go along the first axis.
  AppNode pass_through();
  AppNode split(int parts);
  AppNode concat();

  /// The behavioural run: the recorded calls, on new instances of the kernels, without the array.
  /// It takes the buffers of `AppRunner::call`.
  void run(const std::vector<std::span<uint8_t>>& buffers) const;

  /// Writes NAME.xclbin, NAME.seq and NAME.json, and returns the path of the first.
  std::string build(const std::string& folder = ".") const;
  /// The same with NAME.FUNCTION.so for each of these shared objects, by their functions' names.
  /// The files replace those of an earlier build together.
  std::string build(const std::string& folder,
                    const std::map<std::string, std::span<const uint8_t>>& objects) const;
  /// What a runner needs as `AppOptions::kernels`.
  std::vector<HostKernel> own_kernels() const;

  /// The text of NAME.json, and an SVG image of the column. The graph need not be complete.
  std::string metadata() const;
  std::string drawing() const;

 private:
  std::shared_ptr<xdna::Graph> graph_;
};

/// The outputs of a kernel that declares none: what its `output_bytes` says, or else arrays like
/// the first input, for buffers of that one's type. An Error if neither applies.
std::vector<ArraySpec> default_outputs(const HostKernel& kernel, std::span<const ArraySpec> inputs);

}  // namespace npuforge
