#pragma once

#include <optional>
#include <vector>

#include "runtime/host.h"
#include "runtime/program.h"

namespace npuforge::api {

/// Lets the operators of another Host read a Program's inputs and write its outputs in the
/// caller's memory. Ports are counted through the inputs and on through the outputs.
class PortRouter final : public runtime::Host {
 public:
  /// Both must outlive this, and this its kernels.
  PortRouter(const runtime::Program& program, runtime::Host& host);

  runtime::HostKernel prepare(const ir::Node& node) override;

  /// False if the port's bytes also serve something else, or if no operator writes the output. The
  /// caller then has to copy.
  bool can_route(size_t port) const { return routable_[port]; }
  /// Null returns the port to the Session's own memory. An input is never written.
  void route(size_t port, uint8_t* bytes) { destinations_[port] = bytes; }
  void clear();

 private:
  struct Part {
    size_t port;
    uint64_t offset;
  };

  template <typename Pointer>
  void redirect(std::span<const ir::TensorId> ids, std::span<const Pointer> own,
                std::vector<Pointer>& used) const;

  runtime::Host& host_;
  std::vector<bool> routable_;
  std::vector<uint8_t*> destinations_;
  std::vector<std::optional<Part>> parts_;  ///< by tensor
};

}  // namespace npuforge::api
