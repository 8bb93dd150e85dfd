#include "targets/rockchip/driver/checked_job.h"

#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "targets/rockchip/hw/registers.h"

namespace npuforge::rockchip {
namespace {

using Bindings = std::span<const runtime::Device::Binding>;

/// The low bits of the register that takes a task's address mean something else.
constexpr uint64_t kTaskAlignment = 16;

int64_t command_pairs(const Task& task) {
  return base::ceil_div(task.bytes(), 2 * Command::kBytes);
}

/// Keeps the buffer with the last task readable, since each hand-over costs a pass over all of it.
class CommandSource {
 public:
  explicit CommandSource(Bindings bindings) : bindings_(bindings) {}

  base::ByteView commands_of(const Task& task) {
    for (const auto& [buffer, access] : bindings_) {
      const uint64_t offset = task.address - buffer->address();
      if (!base::fits(offset, task.bytes(), buffer->bytes().size())) continue;
      if (buffer != open_) {
        close();
        buffer->begin_access(runtime::Access::kRead);
        open_ = buffer;
      }
      return buffer->bytes().subspan(offset, task.bytes());
    }
    base::reject("its {} bytes at {:#x} are outside the job's buffers", task.bytes(), task.address);
  }

  void close() {
    if (open_) std::exchange(open_, nullptr)->end_access();
  }

 private:
  Bindings bindings_;
  runtime::DeviceBuffer* open_ = nullptr;
};

/// `next` is null for the last task of a list. `has_table` carries over from the tasks before.
TaskFacts check(const Task& task, const Task* next, base::ByteView bytes, bool& has_table) {
  const auto command = [&](size_t index) {
    return Command::decode(base::load<uint64_t>(&bytes[index * Command::kBytes]));
  };
  if (task.address % kTaskAlignment != 0)
    base::reject("its address {:#x} is no multiple of {}", task.address, kTaskAlignment);
  if (command_pairs(task) > pc::next_command_pairs.highest())
    base::reject("its {} commands are more than the NPU fetches", task.commands);
  if (command(task.commands + kTrailerCommands - 1).target != kStartTarget)
    base::reject("its last command starts no unit");

  TaskFacts facts;
  bool applies_table = false;
  for (size_t index = 0; index < task.commands; ++index) {
    const auto [offset, value, target] = command(index);
    if (target != kDpu.target) continue;
    if (offset == dpu::lut_write.offset && dpu::lut_write.bits(value) != 0)
      has_table = facts.touches_table = true;
    if (offset == dpu::lut_bypass.offset)
      applies_table = dpu::lut_bypass.bits(value) == 0 && dpu::ew_bypass.bits(value) == 0;
  }
  if (applies_table && !has_table) {
    base::reject(
        "it applies a look-up table that its job has not loaded, and on a board no table "
        "lasts from one job to the next");
  }
  facts.touches_table |= applies_table;

  const Command link = command(task.commands);
  const Command amount = command(task.commands + 1);
  facts.links_to_next = next && link.target == kPc.target &&
                        link.offset == pc::next_address.offset && link.value == next->address &&
                        amount.target == kPc.target &&
                        amount.offset == pc::next_command_pairs.offset &&
                        pc::next_command_pairs.get(amount.value) == command_pairs(*next);
  return facts;
}

std::vector<TaskFacts> check(std::span<const Task> tasks, size_t list, CommandSource& source) {
  std::vector<TaskFacts> facts;
  bool has_table = false;
  for (const Task& task : tasks) {
    const Task* next = &task == &tasks.back() ? nullptr : &task + 1;
    facts.push_back(base::within(fmt::format("task {} of list {}", facts.size(), list), [&] {
      return check(task, next, source.commands_of(task), has_table);
    }));
  }
  return facts;
}

}  // namespace

CheckedJob CheckedJob::decode(base::ByteView stream, Bindings bindings) {
  CheckedJob checked{Job::decode(stream)};
  CommandSource source(bindings);
  try {
    for (size_t list = 0; list < kCores; ++list)
      checked.facts[list] = check(checked.job.lists[list], list, source);
  } catch (const Error&) {
    source.close();
    throw;
  }
  source.close();
  return checked;
}

}  // namespace npuforge::rockchip
