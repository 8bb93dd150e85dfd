#include "targets/rockchip/sim/core_state.h"

#include "base/error.h"
#include "targets/rockchip/hw/job.h"

namespace npuforge::rockchip {
namespace {

constexpr size_t page_of(uint16_t offset) { return offset >> 12; }

constexpr auto kUnitsByPage = [] {
  std::array<Unit, 16> units{};
  for (const Unit& unit : kUnits) units[unit.page] = unit;
  return units;
}();

Command command_at(base::ByteView commands, size_t index) {
  return Command::decode(base::load<uint64_t>(&commands[index * Command::kBytes]));
}

void expect_known_bits(uint16_t offset, uint32_t word) {
  if (const uint32_t bits = unknown_bits(offset, word); bits != 0) {
    base::reject("the bits {:#x} of {}.{} ({:#06x}) are not modelled", bits, unit_at(offset)->name,
                 register_at(offset)->name, offset);
  }
}

}  // namespace

void Snapshot::expect_modelled() const {
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == 0) continue;
    expect_known_bits(kRegisters[i].offset, words[i]);
    for (const Field& field : fields_of(kRegisters[i].offset))
      expect(field, field.kind != FieldKind::kUnmodelled || !is_set(field));
  }
}

void Snapshot::expect(const Field& field, bool modelled) const {
  if (!modelled) base::reject("{} = {} is not modelled here", name_of(field), (*this)[field]);
}

CoreState::CoreState() {
  // The kernel drivers set up these two before each job; tasks set up the others.
  pointers_[kCna.page].alternates = true;
  pointers_[kCore.page].alternates = true;
}

CoreState::Start CoreState::load(base::ByteView commands) {
  const size_t count = commands.size() / Command::kBytes;
  if (count < kTrailerCommands || command_at(commands, count - 2).target != kMarkerTarget ||
      command_at(commands, count - 1).target != kStartTarget ||
      command_at(commands, count - 1).offset != kStartOffset) {
    base::reject("its {} commands do not end with the marker and the start word", count);
  }
  uint32_t link = 0;
  for (size_t i = 0; i < count - 2; ++i) {
    const Command command = command_at(commands, i);
    if (command.target == kNoOperationTarget) continue;
    if (command.target != kUnitsByPage[page_of(command.offset)].target ||
        register_index(command.offset) < 0) {
      base::reject("command {} writes {:#06x} of the target {:#06x}, which is no known register", i,
                   command.offset, command.target);
    }
    if (command.offset == pc::next_address.offset) link = command.value;
    write(command.offset, command.value);
  }
  return {start(command_at(commands, count - 1).value), link};
}

void CoreState::write(uint16_t offset, uint32_t value) {
  Pointer& pointer = pointers_[page_of(offset)];
  if (offset == dpu::lut_entry.offset) {
    write_lut_entry(value);
  } else if (offset == dpu::lut_index.offset) {
    expect_known_bits(offset, value);
    lut_access_ = value;
  } else if (is_pointer(offset)) {
    expect_known_bits(offset, value);
    pointer.alternates = dpu::alternate.bits(value) != 0;
    if (!pointer.alternates) pointer.bank = dpu::bank.bits(value);
    if (dpu::clear_pointer.bits(value) != 0) pointer.bank = 0;
  } else {
    banks_[pointer.bank].words[register_index(offset)] = value;
  }
}

void CoreState::write_lut_entry(uint32_t value) {
  if (dpu::lut_write.bits(lut_access_) == 0) return;
  const uint32_t index = dpu::lut_index.bits(lut_access_);
  if (index >= kLutEntries) {
    base::reject("{} = {} is past the table's {} entries", name_of(dpu::lut_index), index,
                 kLutEntries);
  }
  // The vendor extends the sign over the rest of the word.
  lut_[dpu::lut_table.bits(lut_access_)][index] = static_cast<int16_t>(value);
  lut_access_ = dpu::lut_index.with(lut_access_, index + 1);
}

Snapshot CoreState::start(uint32_t units) {
  Snapshot snapshot;
  snapshot.units = units;
  for (size_t i = 0; i < kRegisters.size(); ++i) {
    const size_t page = page_of(kRegisters[i].offset);
    if (snapshot.starts(kUnitsByPage[page]))
      snapshot.words[i] = banks_[pointers_[page].bank].words[i];
  }
  for (const Unit& unit : kUnits) {
    if (snapshot.starts(unit) && pointers_[unit.page].alternates) pointers_[unit.page].bank ^= 1;
  }
  return snapshot;
}

}  // namespace npuforge::rockchip
