// The part of an application that runs on every call.
#pragma once

#include "targets/xdna/compile/layout.h"
#include "targets/xdna/hw/commands.h"

namespace npuforge::xdna {

/// An entry in the queue of a shim's channel: one descriptor, run `repeats` times.
struct HostTask {
  int buffer = 0;
  Descriptor descriptor;  ///< its address counts from the start of the buffer
  int64_t repeats = 1;

  int64_t words() const { return descriptor.length * repeats; }
};

/// Tasks that visit the pieces in order. Regular pieces take one task, however many they are.
std::vector<HostTask> tasks_of(const HostStream& pieces);

/// Writes the parameters, starts the tasks and waits for every output. As in Riallto's files, the
/// value word of a parameter holds the index of its port.
CommandList sequence_of(const Graph& graph, const Layout& layout);

}  // namespace npuforge::xdna
