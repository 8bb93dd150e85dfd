#include "targets/rockchip/driver/rknpu_device.h"

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "targets/rockchip/driver/mapped_buffer.h"
#include "targets/rockchip/driver/rknpu_plan.h"

namespace npuforge::rockchip {
namespace {

using runtime::Access;
using SharedNode = std::shared_ptr<const runtime::DrmNode>;

constexpr uint32_t kTimeoutMilliseconds = 6000;

class RknpuBuffer final : public MappedBuffer {
 public:
  RknpuBuffer(const SharedNode& node, size_t size, uint32_t more_flags = 0)
      : MappedBuffer(node, size) {
    rknpu::MemCreate request{.flags = rknpu::kNonContiguous | rknpu::kCacheable | rknpu::kZeroed |
                                      rknpu::kLimitAlignment | more_flags,
                             .size = page_bytes()};
    node->call(rknpu::kMemCreate, &request, fmt::format("MEM_CREATE of {} bytes", size));
    object_ = request.object;
    rknpu::MemDestroy destroy{.handle = request.handle, .object = object_};
    own(request.handle, request.address,
        [&owner = *node, destroy]() mutable { owner.try_call(rknpu::kMemDestroy, &destroy); });
    rknpu::MemMap mapping{request.handle};
    node->call(rknpu::kMemMap, &mapping, "MEM_MAP");
    map(mapping.map_offset);
    // The kernel's zeros may still be in the processor's cache.
    synchronize(rknpu::kToDevice);
  }

  uint64_t object() const { return object_; }

  void begin_access(Access access) override {
    synchronize(rknpu::kFromDevice);
    if (access == Access::kWrite) written_ = true;
  }

  void end_access() override {
    if (written_.exchange(false)) synchronize(rknpu::kToDevice);
  }

 private:
  void synchronize(uint32_t direction) {
    rknpu::MemSync request{.direction = direction, .object = object_, .size = page_bytes()};
    node().call(rknpu::kMemSync, &request, "MEM_SYNC");
  }

  uint64_t object_ = 0;
  std::atomic<bool> written_ = false;  ///< several threads may read a shared buffer at once
};

/// The kernel reads the records of a job's tasks from a buffer of their own.
std::unique_ptr<RknpuBuffer> store_tasks(const SharedNode& node, const Job& job) {
  std::vector<Task> tasks;
  for (const std::vector<Task>& list : job.lists)
    tasks.insert(tasks.end(), list.begin(), list.end());
  auto buffer =
      std::make_unique<RknpuBuffer>(node, tasks.size() * sizeof(Task), rknpu::kKernelMapping);
  buffer->begin_access(Access::kWrite);
  std::ranges::copy(base::bytes_of(tasks), buffer->bytes().begin());
  buffer->end_access();
  return buffer;
}

class RknpuSubmission final : public runtime::Submission {
 public:
  RknpuSubmission(const SharedNode& node, const CheckedJob& checked)
      : node_(*node), tasks_(store_tasks(node, checked.job)), submits_(plan_submits(checked)) {}

  void execute() override {
    // Where any core will do, stay on the kernel's first choice: it has the job's table and banks.
    uint32_t chosen_core = 0;
    for (rknpu::Submit submit : submits_) {
      submit.timeout_milliseconds = kTimeoutMilliseconds;
      submit.task_object = tasks_->object();
      submit.fence_file = -1;
      if (submit.core_mask == 0) submit.core_mask = chosen_core;
      node_.call(rknpu::kSubmit, &submit, "waiting for the NPU");
      chosen_core = submit.core_mask;
    }
  }

 private:
  const runtime::DrmNode& node_;
  std::unique_ptr<RknpuBuffer> tasks_;
  std::vector<rknpu::Submit> submits_;
};

class RknpuDevice final : public runtime::Device {
 public:
  explicit RknpuDevice(SharedNode node) : node_(std::move(node)) {}

  bool is_simulator() const override { return false; }

  std::unique_ptr<runtime::DeviceBuffer> allocate(size_t size) override {
    return std::make_unique<RknpuBuffer>(node_, size);
  }

  std::unique_ptr<Device> share(kernels::Workspace& /*workspace*/) override {
    return std::make_unique<RknpuDevice>(node_);
  }

  std::unique_ptr<runtime::Submission> prepare(base::ByteView commands,
                                               std::span<const Binding> bindings) override {
    return std::make_unique<RknpuSubmission>(node_, CheckedJob::decode(commands, bindings));
  }

 private:
  SharedNode node_;
};

}  // namespace

std::unique_ptr<runtime::Device> make_rknpu_device(SharedNode node) {
  return std::make_unique<RknpuDevice>(std::move(node));
}

}  // namespace npuforge::rockchip
