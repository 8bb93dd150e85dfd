#include "targets/xdna/sim/partition.h"

#include <utility>

#include "base/error.h"

namespace npuforge::xdna {
namespace {

int checked_columns(int columns) {
  if (columns < 1 || columns > kColumns)
    base::reject("it needs {} columns, but the simulated Phoenix has 1 to {}", columns, kColumns);
  return columns;
}

int64_t host_address(int argument, uint64_t offset_words) {
  if (argument < 0 || argument >= HostAddress::kArguments)
    base::reject("it names buffer {}, but a call has at most {}", argument,
                 HostAddress::kArguments);
  if (offset_words >> HostAddress::kOffsetBits != 0)
    base::reject("its offset of {} words lies outside any buffer", offset_words);
  return ((argument + int64_t{1}) << HostAddress::kOffsetBits) + static_cast<int64_t>(offset_words);
}

[[noreturn]] void refuse_register(Address address) {
  base::reject("the simulator does not model the register {}", to_string(address));
}

}  // namespace

void Lock::release(int amount) {
  if (value + amount < 0 || value + amount > kMaxLockValue)
    base::fail("{} holds {} and is released by {}, but a lock counts from 0 to {}", name(), value,
               amount, kMaxLockValue);
  value += amount;
}

std::string Lock::name() const { return fmt::format("lock {} of {}", index, to_string(tile)); }

uint32_t TileState::register_at(uint32_t offset) const {
  const auto found = registers.find(offset);
  return found == registers.end() ? 0 : found->second;
}

Partition::Partition(int columns)
    : columns_(checked_columns(columns)),
      memory_row_(size_t{kMemoryLayout.memory_bytes} * columns),
      compute_memories_(size_t{kComputeLayout.memory_bytes + kProgramBytes} * kComputeRows *
                        columns) {
  base::ByteSpan unused = compute_memories_.span();
  const auto take = [&unused](size_t bytes) {
    return std::exchange(unused, unused.subspan(bytes)).first(bytes);
  };
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < kRows; ++row) {
      TileState& state = tiles_.emplace_back(TileState{{column, row}});
      const TileLayout& layout = layout_of(state.tile.kind());
      if (row == kMemoryRow)
        state.memory =
            memory_row().subspan(size_t{layout.memory_bytes} * column, layout.memory_bytes);
      if (row >= kFirstComputeRow) {
        state.memory = take(layout.memory_bytes);
        state.program = take(kProgramBytes);
      }
      for (int index = 0; index < layout.locks.count; ++index)
        state.locks.push_back({state.tile, index});
      state.descriptors.resize(layout.descriptors.count);
    }
  }
}

bool Partition::contains(Tile tile) const {
  return tile.column >= 0 && tile.column < columns_ && tile.row >= 0 && tile.row < kRows;
}

size_t Partition::index_of(Tile tile) const {
  if (!contains(tile))
    base::reject("there is no tile {}: the application's tiles end at {}", to_string(tile),
                 to_string(Tile{columns_ - 1, kRows - 1}));
  return tile.column * kRows + tile.row;
}

void Partition::apply(const Operation& operation, const RegisterWatcher& watcher) {
  if (const auto* plain = std::get_if<Write>(&operation)) {
    write(plain->address, plain->value, watcher);
  } else if (const auto* masked = std::get_if<MaskedWrite>(&operation)) {
    const uint32_t kept = read(masked->address) & ~masked->mask;
    write(masked->address, kept | (masked->value & masked->mask), watcher);
  } else if (const auto* block = std::get_if<BlockWrite>(&operation)) {
    Address address = block->address;
    for (const uint32_t word : block->words) {
      write(address, word, watcher);
      address.offset += kWordBytes;
    }
  } else if (const auto* descriptor = std::get_if<WriteHostDescriptor>(&operation)) {
    write_host_descriptor(*descriptor);
  } else if (const auto* address = std::get_if<PatchAddress>(&operation)) {
    patch(*address);
  }
}

uint32_t Partition::read(Address address) const {
  const TileState& state = at(address.tile);
  const Location location = locate(address.tile.kind(), address.offset);
  switch (location.region) {
    case Region::kData:
      return base::load<uint32_t>(&state.memory[address.offset]);
    case Region::kProgram:
      return base::load<uint32_t>(&state.program[address.offset - kProgramOffset]);
    case Region::kLock:
      return state.locks[location.index].value;
    case Region::kDescriptor:
      return pack(address.tile.kind(), state.descriptors[location.index].fields)[location.word];
    case Region::kChannelStatus:
    case Region::kUnknown:
      refuse_register(address);
    default:
      return state.register_at(address.offset);
  }
}

void Partition::write(Address address, uint32_t value, const RegisterWatcher& watcher) {
  TileState& state = at(address.tile);
  const TileKind kind = address.tile.kind();
  const Location location = locate(kind, address.offset);
  switch (location.region) {
    case Region::kData:
      return base::store(&state.memory[address.offset], value);
    case Region::kProgram:
      return base::store(&state.program[address.offset - kProgramOffset], value);
    case Region::kDescriptor: {
      StoredDescriptor& stored = state.descriptors[location.index];
      DescriptorWords words = pack(kind, stored.fields);
      words[location.word] = value;
      stored.fields = unpack_descriptor(kind, words);
      stored.pattern = Pattern(stored.fields);
      return;
    }
    case Region::kLock:
      state.locks[location.index].value = static_cast<int>(field::kLockValue.get(value));
      break;
    case Region::kChannelStatus:
    case Region::kUnknown:
      refuse_register(address);
    default:
      state.registers[address.offset] = value;
  }
  watcher(address.tile, location, value);
}

void Partition::write_host_descriptor(const WriteHostDescriptor& command) {
  if (command.descriptor < 0 || command.descriptor >= kShimLayout.descriptors.count)
    base::reject("a shim has no descriptor {}", command.descriptor);
  Descriptor fields = unpack_descriptor(TileKind::kShim, command.words);
  fields.address = host_address(command.argument, fields.address);
  for (int column = command.column; column < command.column + command.columns; ++column)
    at({column, kShimRow}).descriptors[command.descriptor] = {fields, Pattern(fields)};
}

void Partition::patch(const PatchAddress& command) {
  const auto [tile, offset] = command.address;
  TileState& state = at(tile);
  const Location location = locate(tile.kind(), offset);
  if (tile.kind() != TileKind::kShim || location.region != Region::kDescriptor ||
      location.word != kShimAddressWord)
    base::reject("it patches {}, which is not the address of a shim's descriptor",
                 to_string(command.address));
  if (command.offset % kWordBytes != 0)
    base::reject("its offset of {} bytes is no multiple of {}", command.offset, kWordBytes);
  state.descriptors[location.index].fields.address =
      host_address(command.argument, command.offset / kWordBytes);
}

}  // namespace npuforge::xdna
