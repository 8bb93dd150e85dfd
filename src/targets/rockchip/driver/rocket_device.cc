#include "targets/rockchip/driver/rocket_device.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "targets/rockchip/driver/checked_job.h"
#include "targets/rockchip/driver/mapped_buffer.h"
#include "targets/rockchip/driver/receipt.h"
#include "targets/rockchip/driver/rocket_abi.h"
#include "targets/rockchip/hw/registers.h"

namespace npuforge::rockchip {
namespace {

using runtime::Access;
using runtime::pointer_to;
using SharedNode = std::shared_ptr<const runtime::DrmNode>;
using Bindings = std::span<const runtime::Device::Binding>;

/// The kernel gives a job 500 ms, but others may be queued before it.
constexpr std::chrono::seconds kTimeout{10};

class RocketBuffer final : public MappedBuffer {
 public:
  RocketBuffer(const SharedNode& node, size_t size) : MappedBuffer(node, size) {
    rocket::CreateBuffer request{.size = page_bytes()};
    node->call(rocket::kCreateBuffer, &request, fmt::format("CREATE_BO of {} bytes", size));
    own(request.handle, request.address);
    map(request.map_offset);
  }

  void begin_access(Access /*access*/) override {
    rocket::PrepareBuffer request{
        .handle = handle(), .deadline_nanoseconds = runtime::deadline_after(kTimeout).count()};
    node().call(rocket::kPrepareBuffer, &request, "waiting for the NPU");
  }

  void end_access() override {
    rocket::FinishBuffer request{handle()};
    node().call(rocket::kFinishBuffer, &request, "FINI_BO");
  }
};

class RocketSubmission final : public runtime::Submission {
 public:
  RocketSubmission(const SharedNode& node, const Job& job, Bindings bindings)
      : node_(*node),
        receipt_buffer_(node, Receipt::kBytes),
        receipt_(receipt_buffer_),
        written_{receipt_buffer_.handle()} {
    for (const Job::Turn& turn : job.serial_order()) add(turn.task);
    add(receipt_.task());
    // The kernel silently drops a job that lists a handle twice, even once on either side.
    list_new_handles(bindings, Access::kWrite, written_);
    list_new_handles(bindings, Access::kRead, read_);
  }

  void execute() override {
    receipt_.renew();
    const rocket::Job job{.tasks = pointer_to(tasks_.data()),
                          .read_handles = pointer_to(read_.data()),
                          .written_handles = pointer_to(written_.data()),
                          .task_count = static_cast<uint32_t>(tasks_.size()),
                          .read_count = static_cast<uint32_t>(read_.size()),
                          .written_count = static_cast<uint32_t>(written_.size())};
    rocket::Submit submit{.jobs = pointer_to(&job), .job_count = 1};
    node_.call(rocket::kSubmit, &submit, "SUBMIT");
    if (receipt_.is_signed()) return;
    base::fail(
        "{}: the NPU did not finish its job: the kernel dropped it, or timed it out after "
        "500 ms{}; dmesg may say more",
        node_.path(),
        pools_ ? " (it has pooling tasks, whose end the rocket of Linux 6.18 does not notice)"
               : "");
  }

 private:
  void add(const Task& task) {
    tasks_.push_back({static_cast<uint32_t>(task.address),
                      static_cast<uint32_t>(task.bytes() / Command::kBytes)});
    pools_ |= (task.enable_mask & kPpu.enable_bit) != 0;
  }

  void list_new_handles(Bindings bindings, Access side, std::vector<uint32_t>& handles) {
    for (const auto& [buffer, access] : bindings) {
      const uint32_t handle = static_cast<RocketBuffer*>(buffer)->handle();
      const auto listed = std::ranges::count(read_, handle) + std::ranges::count(written_, handle);
      if (access == side && listed == 0) handles.push_back(handle);
    }
  }

  const runtime::DrmNode& node_;
  RocketBuffer receipt_buffer_;
  Receipt receipt_;
  std::vector<rocket::Task> tasks_;
  std::vector<uint32_t> read_;
  std::vector<uint32_t> written_;
  bool pools_ = false;
};

class RocketDevice final : public runtime::Device {
 public:
  explicit RocketDevice(SharedNode node) : node_(std::move(node)) {}

  bool is_simulator() const override { return false; }

  std::unique_ptr<runtime::DeviceBuffer> allocate(size_t size) override {
    return std::make_unique<RocketBuffer>(node_, size);
  }

  /// Addresses belong to the open file, so sharing memory means sharing that, and its one queue.
  std::unique_ptr<Device> share(kernels::Workspace& /*workspace*/) override {
    return std::make_unique<RocketDevice>(node_);
  }

  std::unique_ptr<runtime::Submission> prepare(base::ByteView commands,
                                               Bindings bindings) override {
    return std::make_unique<RocketSubmission>(node_, CheckedJob::decode(commands, bindings).job,
                                              bindings);
  }

 private:
  SharedNode node_;
};

}  // namespace

std::unique_ptr<runtime::Device> make_rocket_device(SharedNode node) {
  return std::make_unique<RocketDevice>(std::move(node));
}

}  // namespace npuforge::rockchip
