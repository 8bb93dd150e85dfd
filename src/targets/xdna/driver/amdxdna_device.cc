#include "targets/xdna/driver/amdxdna_device.h"

#include <drm.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <optional>

#include "base/error.h"
#include "targets/xdna/driver/buffer_object.h"
#include "targets/xdna/driver/command_packet.h"
#include "targets/xdna/vendor/pdi.h"

namespace npuforge::xdna {
namespace {

using amdxdna::ObjectType;
using runtime::pointer_to;

/// Well above the two seconds after which newer kernels stop a command themselves.
constexpr std::chrono::seconds kTimeout{10};

/// Columns of the array, and the timeline on which their commands end. Destroying it stops them.
class Context {
 public:
  Context(const runtime::DrmNode& node, const Overlay& overlay) : node_(node) {
    const amdxdna::QualityOfService quality{};
    amdxdna::CreateContext request{
        .quality_of_service = pointer_to(&quality),
        .operations_per_cycle = overlay.operations_per_cycle,
        .compute_tiles = static_cast<uint32_t>(overlay.columns * kComputeRows)};
    if (const int error = node_.try_call(amdxdna::kCreateContext, &request)) {
      base::fail(
          "{}: cannot get {} of the NPU's columns: {}; other programs may hold them, and dmesg may "
          "say more",
          node_.path(), overlay.columns, base::describe_errno(error));
    }
    handle_ = request.handle;
    timeline_ = request.timeline;
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// If either request fails, closing the node does its work.
  ~Context() {
    amdxdna::DestroyContext context{handle_};
    node_.try_call(amdxdna::kDestroyContext, &context);
    drm_syncobj_destroy timeline{timeline_};
    node_.try_call(DRM_IOCTL_SYNCOBJ_DESTROY, &timeline);
  }

  void configure(const BufferObject& pdi, uint32_t functional) const {
    const amdxdna::ComputeUnits units{.pdi_handle = pdi.handle(),
                                      .functional = static_cast<uint8_t>(functional)};
    amdxdna::ConfigureContext request{
        .handle = handle_, .value = pointer_to(&units), .value_bytes = sizeof units};
    node_.call(amdxdna::kConfigureContext, &request, "CONFIG_HWCTX");
  }

  /// `objects` are the handles of all that the command names.
  void execute(BufferObject& command, std::span<const uint32_t> objects) const {
    amdxdna::Execute request{.context = handle_,
                             .command_handle = command.handle(),
                             .object_handles = pointer_to(objects.data()),
                             .object_count = static_cast<uint32_t>(objects.size())};
    node_.call(amdxdna::kExecute, &request, "EXEC_CMD");
    wait_for(request.point);
    const std::string_view failure = failure_in(base::load<uint32_t>(command.bytes().data()));
    if (!failure.empty()) base::fail("{}: {}; dmesg may say more", node_.path(), failure);
  }

 private:
  void wait_for(uint64_t point) const {
    drm_syncobj_timeline_wait request{.handles = pointer_to(&timeline_),
                                      .points = pointer_to(&point),
                                      .timeout_nsec = runtime::deadline_after(kTimeout).count(),
                                      .count_handles = 1,
                                      .flags = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT};
    const int error = node_.try_call(DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT, &request);
    if (error == ETIME) {
      base::fail(
          "{}: the sequence did not end within {} s; the simulator can say who waits for what",
          node_.path(), kTimeout.count());
    }
    node_.check(error, "waiting for the NPU");
  }

  const runtime::DrmNode& node_;
  uint32_t handle_;
  uint32_t timeline_;
};

void fill(BufferObject& object, base::ByteView bytes) {
  std::ranges::copy(bytes, object.bytes().begin());
  object.sync_to_device();
}

class AmdxdnaDevice final : public Device {
 public:
  AmdxdnaDevice(const Board& board, const Overlay& overlay, runtime::SystemCalls& system)
      : overlay_(overlay),
        node_(system, board.node),
        heap_(node_, ObjectType::kHeap, amdxdna::kHeapBytes),
        pdi_(heap_, overlay.pdi.size()),
        command_(node_, ObjectType::kCommand, sizeof(CommandPacket)) {
    fill(pdi_, overlay.pdi.view());
    start();
  }

  std::unique_ptr<DeviceBuffer> allocate(size_t size) override {
    auto buffer = std::make_unique<BufferObject>(node_, ObjectType::kShared, size);
    // The kernel's zeros may still be in a cache, and would later land on what the NPU wrote.
    buffer->sync_to_device();
    return buffer;
  }

  void call(std::span<const uint32_t> sequence, std::span<DeviceBuffer* const> buffers) override {
    if (!sequence_ || sequence_->bytes().size() != sequence.size_bytes())
      sequence_.emplace(heap_, sequence.size_bytes());
    std::vector<uint32_t> handles{sequence_->handle()};
    std::vector<uint64_t> addresses;
    for (const DeviceBuffer* buffer : buffers) {
      const auto& object = static_cast<const BufferObject&>(*buffer);
      handles.push_back(object.handle());
      addresses.push_back(object.address());
    }
    base::store(command_.bytes().data(),
                make_packet(overlay_, sequence, sequence_->address(), addresses));
    fill(*sequence_, base::bytes_of(sequence));
    try {
      if (!context_) start();
      context_->execute(command_, handles);
    } catch (const Error&) {
      // The array's DMAs may still be writing into buffers that the caller is about to free.
      context_.reset();
      throw;
    }
  }

 private:
  void start() { context_.emplace(node_, overlay_).configure(pdi_, overlay_.functional); }

  Overlay overlay_;
  runtime::DrmNode node_;
  BufferObject heap_;
  BufferObject pdi_;
  BufferObject command_;
  std::optional<BufferObject> sequence_;
  std::optional<Context> context_;  ///< last, so that it stops before any memory goes
};

}  // namespace

void expect_core_programs(const Overlay& overlay) {
  if (overlay.host_kernels.empty()) return;
  base::reject(
      "{} cannot run on a board: its kernels are host functions, and the NPU's cores need machine "
      "code from AMD's compiler; use the simulator",
      base::printable(overlay.name));
}

std::unique_ptr<Device> open_board(const Board& board, const Overlay& overlay,
                                   runtime::SystemCalls& system) {
  expect_core_programs(overlay);
  // The firmware would answer a damaged PDI with no more than a failed call.
  configuration_of_pdi(overlay.pdi.view());
  return std::make_unique<AmdxdnaDevice>(board, overlay, system);
}

}  // namespace npuforge::xdna
