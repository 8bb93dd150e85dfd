// The processor's turn at device buffers, which must end whatever fails meanwhile.
#pragma once

#include <exception>
#include <span>

#include "runtime/device.h"

namespace npuforge::runtime {

/// Calls `body()` between `begin_access` and `end_access` of each buffer. Every access that began
/// is ended, and the first failure is the one thrown.
template <typename Body>
void with_access(std::span<const Device::Binding> bindings, const Body& body) {
  std::exception_ptr failure;
  size_t begun = 0;
  try {
    for (; begun < bindings.size(); ++begun)
      bindings[begun].buffer->begin_access(bindings[begun].access);
    body();
  } catch (...) {
    failure = std::current_exception();
  }
  for (const Device::Binding& binding : bindings.first(begun)) {
    try {
      binding.buffer->end_access();
    } catch (...) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// The same for one buffer, whose bytes `body` is given.
template <typename Body>
void with_access(DeviceBuffer& buffer, Access access, const Body& body) {
  const Device::Binding binding{&buffer, access};
  with_access({&binding, 1}, [&] { body(buffer.bytes()); });
}

}  // namespace npuforge::runtime
