#include "targets/rockchip/hw/disassembler.h"

#include <span>

#include "base/error.h"
#include "targets/rockchip/hw/registers.h"

namespace npuforge::rockchip {
namespace {

using Value = CommandText::Value;

constexpr size_t kEntriesPerLine = 16;

Value in_hexadecimal(std::string field, uint32_t bits) {
  return {.field = std::move(field), .text = fmt::format("{:#x}", bits), .is_blank = bits == 0};
}

/// The vendor extends the sign of a table entry over the whole word, which says nothing new.
uint32_t unexplained_bits(const Command& command) {
  const bool is_extended_entry =
      command.offset == dpu::lut_entry.offset &&
      dpu::lut_entry.get(command.value) == static_cast<int32_t>(command.value);
  return is_extended_entry ? 0 : unknown_bits(command.offset, command.value);
}

Value describe(const Field& field, uint32_t word, const base::AddressSpace& memory) {
  std::string name(field.name);
  if (field.kind == FieldKind::kAddress)
    return {.field = name, .text = memory.name_of(field.bits(word)), .is_address = true};
  const int64_t value = field.get(word);
  return {.field = name, .text = std::to_string(value), .is_blank = value == 0};
}

CommandText describe_start(uint32_t enable_mask) {
  std::string units;
  for (const Unit& unit : kUnits) {
    if ((enable_mask & unit.enable_bit) == 0) continue;
    units += fmt::format("{}{}", units.empty() ? "" : "+", unit.name);
    enable_mask &= ~unit.enable_bit;
  }
  return {std::string(kPc.name),
          "start",
          {{"units", units.empty() ? "none" : units}, in_hexadecimal("unknown_bits", enable_mask)}};
}

std::string format_command(const Command& command, const base::AddressSpace& memory) {
  const CommandText text = describe(command, memory);
  std::string values;
  for (const Value& value : text.values) {
    if (!value.is_blank)
      values += fmt::format("{} {} = {}", values.empty() ? ":" : ",", value.field, value.text);
  }
  const bool writes_zero = values.empty() && register_at(command.offset);
  return fmt::format("    {:04x} {}.{}{}\n", command.offset, text.unit, text.name,
                     writes_zero ? ": 0" : values);
}

bool is_table_entry(const Command& command) {
  return command.target == kDpu.target && command.offset == dpu::lut_entry.offset &&
         unexplained_bits(command) == 0;
}

/// A table is a thousand commands, so its entries share lines.
std::string format_commands(std::span<const Command> commands, const base::AddressSpace& memory) {
  std::string text;
  size_t entries = 0;  // in a row, before this command
  for (const Command& command : commands) {
    if (is_table_entry(command) && entries % kEntriesPerLine != 0) {
      text.insert(text.size() - 1, fmt::format(" {}", dpu::lut_entry.get(command.value)));
    } else if (is_table_entry(command)) {
      text += fmt::format("    {:04x} {}.{}: {} = {}\n", command.offset, kDpu.name,
                          register_at(command.offset)->name, dpu::lut_entry.name,
                          dpu::lut_entry.get(command.value));
    } else {
      text += format_command(command, memory);
    }
    entries = is_table_entry(command) ? entries + 1 : 0;
  }
  return text;
}

}  // namespace

std::vector<ListedTask> list_tasks(base::ByteView job_stream, const base::AddressSpace& memory,
                                   const NodeNames& node_names) {
  std::vector<ListedTask> tasks;
  for (const auto& [list, task] : Job::decode(job_stream).serial_order()) {
    ListedTask& listed =
        tasks.emplace_back(ListedTask{list, node_names(task.source()), task.address});
    const base::ByteView bytes = memory.bytes_at(task.address);
    if (bytes.size() < task.bytes()) continue;
    for (const uint64_t word : base::values_of<uint64_t>(bytes.first(task.bytes())))
      listed.commands.push_back(Command::decode(word));
  }
  return tasks;
}

CommandText describe(const Command& command, const base::AddressSpace& memory) {
  const auto [offset, word, target] = command;
  if (target == kStartTarget && offset == kStartOffset) return describe_start(word);
  if (offset == 0 && (target == kNoOperationTarget || target == kMarkerTarget)) {
    return {std::string(kPc.name),
            target == kMarkerTarget ? "marker" : "no_operation",
            {in_hexadecimal("unknown_bits", word)}};
  }

  const Unit* unit = unit_at(offset);
  const bool known_unit = unit && unit->target == target;
  CommandText text{known_unit ? std::string(unit->name) : fmt::format("target_{:04x}", target)};
  const Register* known = known_unit ? register_at(offset) : nullptr;
  if (!known) {
    text.name = fmt::format("unknown_{:04x}", offset);
    text.values.push_back({text.name, fmt::format("{:#x}", word)});
    return text;
  }
  text.name = known->name;
  for (const Field& field : fields_of(offset)) text.values.push_back(describe(field, word, memory));
  text.values.push_back(in_hexadecimal("unknown_bits", unexplained_bits(command)));
  return text;
}

std::string disassemble(base::ByteView job_stream, const base::AddressSpace& memory,
                        const NodeNames& node_names, size_t first_number) {
  std::string text;
  size_t number = first_number;
  for (const ListedTask& task : list_tasks(job_stream, memory, node_names)) {
    text += fmt::format("  task {}, list {}, for '{}', at {}\n", number++, task.list, task.layer,
                        memory.name_of(task.address));
    text += task.commands.empty() ? "    (no commands there)\n"
                                  : format_commands(task.commands, memory);
  }
  return text;
}

}  // namespace npuforge::rockchip
