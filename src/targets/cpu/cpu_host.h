#pragma once

#include "kernels/kernel.h"
#include "runtime/host.h"

namespace npuforge::cpu {

/// Whether a Session runs often enough to repay a packed copy of its weights.
enum class Runs { kFew, kMany };

/// How float32 convolutions may be summed: term by term, which keeps within TOSA's bounds, or also
/// by kernels::make_winograd_kernel.
enum class Sums { kDirect, kFastest };

/// Operators on the tuned kernels, with the reference's integers. Those that are rare or cost next
/// to nothing run the reference's own code.
class CpuHost final : public runtime::Host {
 public:
  /// `workspace` must outlive every kernel.
  explicit CpuHost(kernels::Workspace& workspace, Runs runs = Runs::kMany,
                   Sums sums = Sums::kDirect)
      : workspace_(workspace), runs_(runs), sums_(sums) {}

  runtime::HostKernel prepare(const ir::Node& node) override;

 private:
  kernels::Workspace& workspace_;
  Runs runs_;
  Sums sums_;
};

}  // namespace npuforge::cpu
