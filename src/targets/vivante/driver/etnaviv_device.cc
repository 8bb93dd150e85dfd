#include "targets/vivante/driver/etnaviv_device.h"

#include <chrono>

#include "base/error.h"
#include "runtime/address_allocator.h"
#include "runtime/drm_node.h"
#include "targets/vivante/driver/etnaviv_abi.h"
#include "targets/vivante/hw/commands.h"

namespace npuforge::vivante {
namespace {

using runtime::Access;
using runtime::AddressAllocator;
using runtime::DrmNode;
using runtime::pointer_to;

constexpr std::chrono::seconds kTimeout{10};

etnaviv::Deadline deadline() {
  const int64_t nanoseconds = runtime::deadline_after(kTimeout).count();
  return {nanoseconds / std::nano::den, nanoseconds % std::nano::den};
}

uint32_t access_flags(Access access) {
  return access == Access::kWrite ? etnaviv::kRead | etnaviv::kWrite : etnaviv::kRead;
}

/// What Devices that share memory, and their buffers, have in common.
struct Connection {
  Connection(const Board& board, runtime::SystemCalls& system)
      : node(system, board.node), pipe(board.pipe), addresses(board.first_address) {}

  DrmNode node;
  uint32_t pipe;
  AddressAllocator addresses;
};

/// The addresses that a buffer is pinned to.
class AddressRange {
 public:
  AddressRange(AddressAllocator& allocator, size_t size)
      : allocator_(allocator), size_(size), start_(allocator.allocate(size)) {}
  AddressRange(const AddressRange&) = delete;
  AddressRange& operator=(const AddressRange&) = delete;
  ~AddressRange() { allocator_.release(start_, size_); }

  uint64_t start() const { return start_; }

 private:
  AddressAllocator& allocator_;
  size_t size_;
  uint64_t start_;
};

class GemBuffer final : public runtime::DeviceBuffer {
 public:
  GemBuffer(std::shared_ptr<Connection> connection, size_t size)
      : connection_(std::move(connection)),
        addresses_(connection_->addresses, size),
        object_(connection_->node) {
    etnaviv::GemNew request{.size = size, .flags = etnaviv::kWriteCombined};
    object_.node().call(etnaviv::kGemNew, &request, fmt::format("GEM_NEW of {} bytes", size));
    object_.own(request.handle);
    etnaviv::GemInfo info{.handle = handle()};
    object_.node().call(etnaviv::kGemInfo, &info, "GEM_INFO");
    object_.map(info.map_offset, size);
  }

  uint32_t handle() const { return object_.handle(); }
  uint64_t address() const override { return addresses_.start(); }
  base::ByteSpan bytes() override { return object_.pages(); }

  void begin_access(Access access) override {
    etnaviv::GemCpuPrep request{handle(), access_flags(access), deadline()};
    object_.node().call(etnaviv::kGemCpuPrep, &request, "GEM_CPU_PREP");
  }

  void end_access() override {
    etnaviv::GemCpuFini request{handle()};
    object_.node().call(etnaviv::kGemCpuFini, &request, "GEM_CPU_FINI");
  }

 private:
  std::shared_ptr<Connection> connection_;
  AddressRange addresses_;  ///< free again only once the object is gone
  runtime::DrmBuffer object_;
};

class GemSubmission final : public runtime::Submission {
 public:
  GemSubmission(const DrmNode& node, uint32_t pipe, base::ByteView commands,
                std::span<const runtime::Device::Binding> bindings)
      : node_(node), pipe_(pipe), stream_(commands.begin(), commands.end()) {
    if (commands.size() > kMaxStreamBytes) {
      base::reject("a command stream of {} bytes is over the limit of {}", commands.size(),
                   kMaxStreamBytes);
    }
    // The kernel does not look at a softpin stream, and a stored program is as untrusted as any
    // file.
    CommandReader reader(commands);
    while (const std::optional<StateWrite> write = reader.next()) expect_modelled(*write);
    for (const auto& [buffer, access] : bindings) {
      buffers_.push_back(
          {access_flags(access), static_cast<GemBuffer*>(buffer)->handle(), buffer->address()});
    }
  }

  void execute() override {
    etnaviv::GemSubmit submit{.pipe = pipe_,
                              .buffer_count = static_cast<uint32_t>(buffers_.size()),
                              .stream_bytes = static_cast<uint32_t>(stream_.size()),
                              .buffers = pointer_to(buffers_.data()),
                              .stream = pointer_to(stream_.data()),
                              .flags = etnaviv::kSoftpin};
    node_.call(etnaviv::kGemSubmit, &submit, "GEM_SUBMIT");
    etnaviv::WaitFence wait{.pipe = pipe_, .fence = submit.fence, .deadline = deadline()};
    node_.call(etnaviv::kWaitFence, &wait, "waiting for the NPU");
  }

 private:
  const DrmNode& node_;
  uint32_t pipe_;
  std::vector<uint8_t> stream_;
  std::vector<etnaviv::SubmittedBuffer> buffers_;
};

class EtnavivDevice final : public runtime::Device {
 public:
  explicit EtnavivDevice(std::shared_ptr<Connection> connection)
      : connection_(std::move(connection)) {}

  bool is_simulator() const override { return false; }

  std::unique_ptr<runtime::DeviceBuffer> allocate(size_t size) override {
    return std::make_unique<GemBuffer>(connection_, size);
  }

  std::unique_ptr<Device> share(kernels::Workspace& /*workspace*/) override {
    return std::make_unique<EtnavivDevice>(connection_);
  }

  std::unique_ptr<runtime::Submission> prepare(base::ByteView commands,
                                               std::span<const Binding> bindings) override {
    return std::make_unique<GemSubmission>(connection_->node, connection_->pipe, commands,
                                           bindings);
  }

 private:
  std::shared_ptr<Connection> connection_;
};

}  // namespace

std::unique_ptr<runtime::Device> open_board(const Board& board, runtime::SystemCalls& system) {
  auto connection = std::make_shared<Connection>(board, system);
  GemSubmission(connection->node, connection->pipe, CommandWriter::initial_stream(), {}).execute();
  return std::make_unique<EtnavivDevice>(std::move(connection));
}

}  // namespace npuforge::vivante
