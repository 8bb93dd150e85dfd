#pragma once

#include "base/thread_pool.h"
#include "runtime/host.h"

namespace npuforge::reference {

/// Every operator in plain loops: what the other targets are judged against.
class ReferenceHost final : public runtime::Host {
 public:
  /// Operators whose results are independent are spread over `pool`, which must outlive them.
  explicit ReferenceHost(base::ThreadPool* pool = nullptr) : pool_(pool) {}

  runtime::HostKernel prepare(const ir::Node& node) override;

 private:
  base::ThreadPool* pool_;
};

}  // namespace npuforge::reference
