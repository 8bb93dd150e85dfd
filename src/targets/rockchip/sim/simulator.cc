#include "targets/rockchip/sim/simulator.h"

#include <map>

#include "base/error.h"
#include "runtime/simulated_device.h"
#include "targets/rockchip/sim/operation.h"

namespace npuforge::rockchip {
namespace {

using Cores = std::array<CoreState, kCores>;

std::unique_ptr<Operation> decode(const Snapshot& snapshot, const LutEntries& lut,
                                  const runtime::SimulatedMemory& memory, Resources& resources) {
  constexpr uint32_t kConvolution = kCna.enable_bit | kCore.enable_bit | kDpu.enable_bit;
  snapshot.expect_modelled();
  switch (snapshot.units) {
    case kConvolution:
    case kConvolution | kDpuRdma.enable_bit:
    case kDpu.enable_bit | kDpuRdma.enable_bit:
      return decode_dpu_operation(snapshot, lut, memory, resources);
    case kPpu.enable_bit | kPpuRdma.enable_bit:
      return decode_pooling(snapshot, memory, resources);
    default:
      base::reject("starting the units {:#x} together is not modelled", snapshot.units);
  }
}

CoreState::Start load(CoreState& core, uint64_t address, uint64_t bytes,
                      const runtime::SimulatedMemory& memory) {
  return core.load(place_input(memory, address, bytes, "the task").bytes);
}

[[noreturn]] void reject_loop(uint32_t link) {
  base::reject("its link to {:#x} points back into the chain of tasks, which makes a loop", link);
}

/// The core that runs a job's list: the one of the mask's `list`th bit.
size_t core_of(uint32_t core_mask, size_t list) {
  for (size_t core = 0; core < kCores; ++core) {
    if ((core_mask >> core & 1) != 0 && list-- == 0) return core;
  }
  return 0;
}

/// Commands are executed on every run, which costs little and keeps the banks right. The decoded
/// form of a task is kept for as long as they come to the same registers.
class SimulatedJob final : public runtime::Submission {
 public:
  SimulatedJob(const Job& job, runtime::SimulatedMemory memory, std::shared_ptr<Cores> cores,
               std::shared_ptr<Resources> resources)
      : memory_(std::move(memory)), cores_(std::move(cores)), resources_(std::move(resources)) {
    for (const auto& [list, task] : job.serial_order()) {
      const size_t core = core_of(job.core_mask, list);
      first_turns_[core].emplace(task.address, turns_.size());
      turns_.push_back({core, task});
    }
  }

  /// Decodes every task, and computes nothing.
  void rehearse(Cores& cores) {
    for_each_operation(cores, [](Operation& /*operation*/) {});
  }

  void execute() override {
    for_each_operation(*cores_, [](Operation& operation) { operation.run(); });
  }

 private:
  struct Turn {
    size_t core;
    Task task;
    Snapshot snapshot;
    std::unique_ptr<Operation> operation;
  };

  template <typename Body>
  void for_each_operation(Cores& cores, const Body& body) {
    for (size_t index = 0; index < turns_.size(); ++index) {
      Turn& turn = turns_[index];
      bool decoded = false;
      try {
        decoded = update(index, cores[turn.core]);
      } catch (const Error& error) {
        throw Error(error.kind(), fmt::format("task {} at {:#x}, of node {}: {}", index,
                                              turn.task.address, turn.task.source(), error.what()));
      }
      body(*turn.operation);
      if (decoded && resources_->budget.is_exceeded()) turn.operation.reset();
    }
  }

  /// Whether the task had to be decoded.
  bool update(size_t index, CoreState& core) {
    Turn& turn = turns_[index];
    const auto [snapshot, link] = load(core, turn.task.address, turn.task.bytes(), memory_);
    if (links_back(index, link)) reject_loop(link);
    if (turn.operation && turn.snapshot == snapshot && turn.operation->is_current(core.lut()))
      return false;
    turn.operation = decode(snapshot, core.lut(), memory_, *resources_);
    turn.snapshot = snapshot;
    return true;
  }

  /// Whether `link` points into a task that the same core has run by then.
  bool links_back(size_t index, uint32_t link) const {
    const std::map<uint64_t, size_t>& first_turns = first_turns_[turns_[index].core];
    const auto next = first_turns.upper_bound(link);
    if (link == 0 || next == first_turns.begin()) return false;
    const auto [address, target] = *std::prev(next);
    return target <= index && link - address < turns_[target].task.bytes();
  }

  runtime::SimulatedMemory memory_;
  std::shared_ptr<Cores> cores_;
  std::shared_ptr<Resources> resources_;
  std::vector<Turn> turns_;
  /// For each core, the first turn of the task at each address.
  std::array<std::map<uint64_t, size_t>, kCores> first_turns_;
};

}  // namespace

std::unique_ptr<runtime::Device> make_simulator(kernels::Workspace& workspace) {
  const auto make_loader = [](kernels::Workspace& own) {
    return [resources = std::make_shared<Resources>(Resources{own}),
            cores = std::make_shared<Cores>(), rehearsed = Cores()](
               base::ByteView commands,
               runtime::SimulatedMemory memory) mutable -> std::unique_ptr<runtime::Submission> {
      auto job = std::make_unique<SimulatedJob>(Job::decode(commands), std::move(memory), cores,
                                                resources);
      // A job that is refused never runs, so it must leave no trace.
      Cores after = rehearsed;
      job->rehearse(after);
      rehearsed = after;
      return job;
    };
  };
  return std::make_unique<runtime::SimulatedDevice>(make_loader, workspace);
}

void SimulatedNpu::run_task(size_t core, uint64_t address, size_t commands,
                            const runtime::SimulatedMemory& memory) {
  base::within(fmt::format("the task at {:#x}", address), [&] {
    CoreState& state = cores_.at(core);
    const uint64_t bytes = uint64_t{commands} * Command::kBytes;
    const auto [snapshot, link] = load(state, address, bytes, memory);
    if (link != 0 && link - address < bytes) reject_loop(link);
    Resources resources{workspace_, tuning_};
    decode(snapshot, state.lut(), memory, resources)->run();
  });
}

}  // namespace npuforge::rockchip
