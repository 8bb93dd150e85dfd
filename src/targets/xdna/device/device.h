// What the runner needs of the simulator or a board. A Device is opened for one application: it has
// applied the xclbin's configuration, and the array keeps its state from call to call.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/bytes.h"

namespace npuforge::xdna {

/// Host memory that the array's DMAs can reach. It starts zeroed, and must not outlive its Device.
class DeviceBuffer {
 public:
  virtual ~DeviceBuffer();

  /// Exactly as many as were asked for.
  virtual base::ByteSpan bytes() = 0;
  virtual void sync_to_device() = 0;
  virtual void sync_from_device() = 0;
};

class Device {
 public:
  virtual ~Device();

  /// `size` is above 0.
  virtual std::unique_ptr<DeviceBuffer> allocate(size_t size) = 0;

  /// Runs a sequence (the words of a .seq file or of a transaction, header included) to its end.
  /// `buffers` are its arguments in order. This Device allocated them, and the caller has checked
  /// that the sequence stays inside them.
  virtual void call(std::span<const uint32_t> sequence, std::span<DeviceBuffer* const> buffers) = 0;
};

}  // namespace npuforge::xdna
