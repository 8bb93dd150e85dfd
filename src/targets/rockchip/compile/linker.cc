#include "targets/rockchip/compile/linker.h"

#include <algorithm>

#include "base/error.h"

namespace npuforge::rockchip::compile {
namespace {

using runtime::Location;

constexpr size_t kTaskAlignment = 64;
constexpr uint32_t kDpuInterrupts = 0x300;
constexpr uint32_t kPpuInterrupts = 0xC00;
constexpr uint32_t kAllInterrupts = 0x1FFFF;

/// The registers that are written ahead of the others, in the order that Mesa and the vendor share.
/// Those of the CNA come again in their turn. The kernel sets the pointers of CNA and CORE.
constexpr std::array kOpening{cna::data_banks.offset,
                              cna::decompression_registers.offset,
                              cna::weight_decompression.offset,
                              cna::mode.offset,
                              dpu::bank.offset,
                              dpu_rdma::bank.offset,
                              ppu::bank.offset,
                              ppu_rdma::bank.offset};

class Linker {
 public:
  Linker(const std::function<Location(Address)>& locate, runtime::Program& program)
      : locate_(locate), program_(program), buffer_(program.buffers.size()) {}

  runtime::DeviceJob link(const TaskLists& lists, size_t number) && {
    Job job;
    for (size_t list = 0; list < kCores; ++list) {
      for (const NodeTask& next : lists[list]) {
        const Task task = write_task(next);
        if (!job.lists[list].empty()) chain(job.lists[list].back(), task);
        job.lists[list].push_back(task);
      }
      if (list > 0 && !lists[list].empty()) job.core_mask = (2U << list) - 1;
    }
    add_buffer(program_, fmt::format("commands{}", number), runtime::Memory::kDevice,
               base::SharedBytes::copy_of(base::bytes_of(words_)));
    const runtime::BufferId stream =
        add_buffer(program_, fmt::format("job{}", number), runtime::Memory::kHost,
                   base::SharedBytes(job.encode()));
    for (size_t list = 0; list < kCores; ++list) {
      for (size_t index = 0; index < job.lists[list].size(); ++index) {
        program_.relocations.push_back(
            {{stream, job.address_offset(list, index)}, {buffer_, job.lists[list][index].address}});
      }
    }
    return {stream, {buffer_}};
  }

 private:
  static uint64_t command(uint16_t offset, uint32_t value) {
    return Command{offset, value, unit_at(offset)->target}.encode();
  }

  void relocate(size_t word, Location target) {
    program_.relocations.push_back(
        {{buffer_, word * Command::kBytes + Command::kValueOffset}, target});
  }

  void write_register(const Registers& task, uint16_t offset) {
    if ((unit_at(offset)->enable_bit & task.units) == 0) return;
    const auto reference =
        std::ranges::find(task.references, offset, &Registers::Reference::offset);
    if (reference != task.references.end()) relocate(words_.size(), locate_(reference->address));
    words_.push_back(command(offset, task.values.words[register_index(offset)]));
  }

  void write_table(const Table& table) {
    for (const int half : {0, 1}) {
      words_.push_back(
          command(dpu::lut_write.offset, dpu::lut_table.with(dpu::lut_write.mask(), half)));
      for (int index = 0; index <= Table::kIntervals; ++index) {
        words_.push_back(
            command(dpu::lut_entry.offset, table.entries[half * Table::kIntervals + index]));
      }
    }
  }

  Task write_task(const NodeTask& task) {
    const Registers& registers = task.registers;
    const size_t first = base::round_up(words_.size(), kTaskAlignment / Command::kBytes);
    words_.resize(first);
    for (const uint16_t offset : kOpening) write_register(registers, offset);
    for (const Register& known : kRegisters) {
      if (!is_pointer(known.offset)) write_register(registers, known.offset);
    }
    if (registers.table_to_load) write_table(*registers.table_to_load);
    const auto commands = static_cast<uint32_t>(words_.size() - first);
    words_.insert(words_.end(), {0, command(pc::next_command_pairs.offset, 0),
                                 Command{.target = kMarkerTarget}.encode(),
                                 Command{kStartOffset, registers.units, kStartTarget}.encode()});
    return {.node = task.node,
            .enable_mask = registers.units,
            .interrupt_mask =
                (registers.units & kPpu.enable_bit) != 0 ? kPpuInterrupts : kDpuInterrupts,
            .interrupt_clear = kAllInterrupts,
            .commands = commands,
            .commands_offset = static_cast<uint32_t>(first * Command::kBytes),
            .address = first * Command::kBytes};
  }

  void chain(const Task& task, const Task& next) {
    const size_t link = task.address / Command::kBytes + task.commands;
    const uint64_t pairs = base::ceil_div(next.bytes(), 2 * Command::kBytes);
    words_[link] = command(pc::next_address.offset, 0);
    words_[link + 1] = command(pc::next_command_pairs.offset,
                               pc::next_command_pairs.with(0, static_cast<int64_t>(pairs)));
    relocate(link, {buffer_, next.address});
  }

  const std::function<Location(Address)>& locate_;
  runtime::Program& program_;
  runtime::BufferId buffer_;  ///< that the commands will be
  std::vector<uint64_t> words_;
};

}  // namespace

runtime::DeviceJob link(const TaskLists& lists, const std::function<Location(Address)>& locate,
                        runtime::Program& program, size_t number) {
  return Linker(locate, program).link(lists, number);
}

}  // namespace npuforge::rockchip::compile
