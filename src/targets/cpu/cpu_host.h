#pragma once

#include "kernels/kernel.h"
#include "runtime/host.h"

namespace npuforge::cpu {

/// Whether a Session runs often enough to repay a packed copy of its weights.
enum class Runs { kFew, kMany };

/// Operators on the tuned kernels, with the reference's integers. Those that are rare or cost next
/// to nothing run the reference's own code.
class CpuHost final : public runtime::Host {
 public:
  /// `workspace` must outlive every kernel.
  explicit CpuHost(kernels::Workspace& workspace, Runs runs = Runs::kMany)
      : workspace_(workspace), runs_(runs) {}

  runtime::HostKernel prepare(const ir::Node& node) override;

 private:
  kernels::Workspace& workspace_;
  Runs runs_;
};

}  // namespace npuforge::cpu
