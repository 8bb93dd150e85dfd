// Running an AMD XDNA application. Link npuforge::dataflow.
//
//   AppRunner app("edge_detect_720p.xclbin");
//   app.set("threshold_0.thresholdValue", 20);
//   AppBuffer in = app.allocate(720 * 1280 * 4), out = app.allocate(720 * 1280 * 4);
//   ... fill in.bytes() ...
//   in.sync_to_npu();
//   app.call({in, out});
//   out.sync_from_npu();
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "npuforge/host_kernel.h"
#include "npuforge/session.h"
#include "npuforge/tensor_info.h"

namespace npuforge {

namespace runtime {
class SystemCalls;
}

struct AppOptions {
  /// kAuto takes the simulator for an application with host kernels, which kBoard refuses, and if
  /// `binding` is given.
  DeviceChoice device = DeviceChoice::kAuto;
  /// A .seq file or a transaction binary. Default: NAME.seq beside NAME.xclbin.
  std::string sequence;
  /// Default: NAME.json, if there is one.
  std::string metadata;
  /// A file that binds the cores to host kernels. Default: the binding inside the xclbin, else
  /// NAME.cores, else ours if this is one of AMD's prebuilt applications.
  std::string binding;
  /// Found by name, before those of the library.
  std::vector<HostKernel> kernels;
};

/// A run-time parameter. Its full name is "kernel.name".
struct AppParameter {
  std::string kernel;
  std::string name;
  ElementType type = ElementType::kInt32;
};

/// A host buffer of a call.
struct AppArgument {
  /// As the core binding declares it. Otherwise it is the bytes up to the last that the sequence
  /// touches, and a larger buffer will do as well.
  TensorInfo tensor;
  bool is_declared = false;
  bool is_input = false;
  bool is_output = false;
};

/// Memory that the host and the NPU share. Copies refer to the same memory, which lives as long as
/// any of them, even beyond its AppRunner.
class AppBuffer {
 public:
  std::span<uint8_t> bytes() const;
  /// Call this between writing an input and `AppRunner::call`.
  void sync_to_npu() const;
  /// Call this between `AppRunner::call` and reading an output.
  void sync_from_npu() const;

 private:
  friend class AppRunner;
  struct State;
  explicit AppBuffer(std::shared_ptr<State> state) : state_(std::move(state)) {}
  std::shared_ptr<State> state_;
};

/// One application, loaded on a board or on the simulator. One thread at a time may use it.
class AppRunner {
 public:
  explicit AppRunner(const std::string& xclbin, const AppOptions& options = {});
  /// For npuforge's tests: `system` takes the place of Linux, and outlives this and its buffers.
  AppRunner(const std::string& xclbin, const AppOptions& options, runtime::SystemCalls& system);
  AppRunner(AppRunner&& other) noexcept;
  AppRunner& operator=(AppRunner&& other) noexcept;
  ~AppRunner();

  const std::string& name() const;
  /// "sim" or "board"
  std::string_view device() const;
  /// A sentence for the user on what runs. On the simulator it says that no core program does.
  const std::string& notice() const;
  /// The side JSON's text; empty if there is none.
  const std::string& metadata() const;
  /// Whether a core reads parameters before it waits for data, as edge_detect's do. A new value
  /// then applies only from the second call after it is set, and the first call of all sees zeros.
  bool parameters_lag() const;

  std::vector<AppParameter> parameters() const;
  /// Encodes `value` by the parameter's type, for the calls that follow. A double holds every value
  /// of every type. An unknown name, a fraction for an integer and a value out of range are Errors.
  void set(std::string_view parameter, double value);
  /// The same from text, such as "2.5", "-3", "0x40" or "true".
  void set_text(std::string_view parameter, std::string_view value);
  /// Sends these bits as they are.
  void set_word(std::string_view parameter, uint32_t word);
  /// Overrides a loosely declared type.
  void set_type(std::string_view parameter, ElementType type);
  /// As on a command line: "kernel.name=2.5", "kernel.name:uint8=200", and "kernel.name=uint8".
  void assign(std::string_view assignment);
  void assign_type(std::string_view assignment);
  /// The value that the kernel will see.
  double get(std::string_view parameter) const;
  uint32_t word(std::string_view parameter) const;
  /// What the next call sends.
  std::span<const uint32_t> sequence() const;

  const std::vector<AppArgument>& arguments() const;
  /// Zeroed.
  AppBuffer allocate(size_t bytes);
  /// Takes one buffer for each argument, and returns when the sequence has ended. Cores keep their
  /// state between calls; after a call that failed, the simulator starts as if newly loaded.
  void call(const std::vector<AppBuffer>& buffers);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace npuforge
