#include "targets/vivante/sim/simulator.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "runtime/simulated_device.h"
#include "targets/vivante/hw/commands.h"
#include "targets/vivante/sim/nn_unit.h"
#include "targets/vivante/sim/tp_unit.h"

namespace npuforge::vivante {
namespace {

class SimulatedStream final : public runtime::Submission {
 public:
  SimulatedStream(const Chip& chip, base::ByteView commands, runtime::SimulatedMemory memory,
                  kernels::Workspace& workspace, std::shared_ptr<runtime::Budget> budget)
      : chip_(chip), memory_(std::move(memory)), workspace_(workspace), budget_(std::move(budget)) {
    if (commands.size() > kMaxStreamBytes) {
      base::reject("a command stream of {} bytes is over the limit of {}", commands.size(),
                   kMaxStreamBytes);
    }
    CommandReader reader(commands);
    while (const std::optional<StateWrite> write = reader.next()) {
      expect_modelled(*write);
      if (write->state != State::kStartNn && write->state != State::kStartTp) continue;
      Job& job = jobs_.emplace_back(
          Job{write->state == State::kStartNn, write->value & ~kDescriptorTagMask});
      decode(job);
      drop_if_over_budget(job);
    }
  }

  void execute() override {
    for (Job& job : jobs_) {
      const bool is_current = job.decoded.kernel && job.writes_when_decoded == job.source_writes();
      if (!is_current) decode(job);
      job.decoded.run(staging_.data());
      if (!is_current) drop_if_over_budget(job);
    }
  }

 private:
  struct Job {
    bool is_nn;
    uint32_t address;  ///< of the descriptor
    const runtime::Region* descriptor_region = nullptr;
    DecodedJob decoded;
    std::unique_ptr<runtime::Budget::Charge> charge;
    uint64_t writes_when_decoded = 0;

    /// The counters only rise, so their sum changes whenever either does.
    uint64_t source_writes() const {
      return *descriptor_region->writes +
             (decoded.constant_region ? *decoded.constant_region->writes : 0);
    }
  };

  void decode(Job& job) {
    base::within(fmt::format("{} job at {:#x}", job.is_nn ? "NN" : "TP", job.address), [&] {
      job.descriptor_region = &memory_.readable(job.address, 1, "the descriptor");
      const base::ByteView bytes = job.descriptor_region->from(job.address);
      job.decoded = job.is_nn ? decode_job(unpack<NnDescriptor>(bytes), chip_, memory_, workspace_)
                              : decode_job(unpack<TpDescriptor>(bytes), memory_);
      job.writes_when_decoded = job.source_writes();
      staging_.resize(std::max(staging_.size(), job.decoded.staging_bytes()));
    });
    if (job.decoded.constant_region) budget_->allow_for(*job.decoded.constant_region);
    job.charge = std::make_unique<runtime::Budget::Charge>(*budget_, job.decoded.kernel_bytes);
  }

  void drop_if_over_budget(Job& job) const {
    if (!budget_->is_exceeded()) return;
    job.decoded.kernel.reset();
    job.charge.reset();
  }

  const Chip& chip_;
  runtime::SimulatedMemory memory_;
  kernels::Workspace& workspace_;
  std::shared_ptr<runtime::Budget> budget_;  // before the jobs, whose charges refer to it
  std::vector<Job> jobs_;
  std::vector<uint8_t> staging_;
};

}  // namespace

std::unique_ptr<runtime::Submission> simulate(const Chip& chip, base::ByteView commands,
                                              runtime::SimulatedMemory memory,
                                              kernels::Workspace& workspace,
                                              std::shared_ptr<runtime::Budget> budget) {
  return std::make_unique<SimulatedStream>(chip, commands, std::move(memory), workspace,
                                           std::move(budget));
}

std::unique_ptr<runtime::Device> make_simulator(const Chip& chip, kernels::Workspace& workspace) {
  const auto make_loader = [&chip](kernels::Workspace& own) {
    return [&chip, &own, budget = std::make_shared<runtime::Budget>(kKeptJobBytes)](
               base::ByteView commands, runtime::SimulatedMemory memory) {
      return simulate(chip, commands, std::move(memory), own, budget);
    };
  };
  return std::make_unique<runtime::SimulatedDevice>(make_loader, workspace);
}

}  // namespace npuforge::vivante
