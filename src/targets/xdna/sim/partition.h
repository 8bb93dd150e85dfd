// What the tiles of an application's columns store: memories, locks, descriptors and registers.
// Nothing here acts by itself.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "targets/xdna/hw/commands.h"
#include "targets/xdna/hw/registers.h"
#include "targets/xdna/sim/pattern.h"

namespace npuforge::xdna {

struct Lock {
  Tile tile;
  int index = 0;
  int value = 0;

  /// A negative `wanted` takes that much if it is there; another asks for equality.
  bool try_acquire(int wanted) {
    if (wanted >= 0) return value == wanted;
    if (value < -wanted) return false;
    value += wanted;
    return true;
  }

  /// An Error if the count leaves its range.
  void release(int amount);

  /// "lock 3 of (0,2)".
  std::string name() const;
};

struct StoredDescriptor {
  Descriptor fields;
  Pattern pattern;  ///< of `fields`
};

struct TileState {
  Tile tile;
  base::ByteSpan memory;
  base::ByteSpan program;
  std::vector<Lock> locks;
  std::vector<StoredDescriptor> descriptors;
  std::map<uint32_t, uint32_t> registers;  ///< all others that have been written, by offset

  uint32_t register_at(uint32_t offset) const;
};

/// A shim's descriptor points into a call's buffer by an address that we make up.
struct HostAddress {
  static constexpr int kArguments = 64;
  static constexpr int kOffsetBits = 38;

  int argument = 0;    ///< negative: into none
  int64_t offset = 0;  ///< in words

  static HostAddress of(int64_t address) {
    return {static_cast<int>(address >> kOffsetBits) - 1, address % (int64_t{1} << kOffsetBits)};
  }
};

class Partition {
 public:
  /// Told of each word that has been written to anything but a memory or a descriptor.
  using RegisterWatcher = std::function<void(Tile, const Location&, uint32_t value)>;

  explicit Partition(int columns);

  int columns() const { return columns_; }
  bool contains(Tile tile) const;
  /// An Error for a tile that it does not contain.
  TileState& at(Tile tile) { return tiles_[index_of(tile)]; }
  const TileState& at(Tile tile) const { return tiles_[index_of(tile)]; }

  /// The memories of the memory tiles from west to east, which their DMAs see as one.
  base::ByteSpan memory_row() const { return memory_row_.span(); }

  /// Does what a command writes, if anything. An Error for a register that is not modelled.
  void apply(const Operation& operation, const RegisterWatcher& watcher);
  uint32_t read(Address address) const;

 private:
  size_t index_of(Tile tile) const;
  void write(Address address, uint32_t value, const RegisterWatcher& watcher);
  void write_host_descriptor(const WriteHostDescriptor& command);
  void patch(const PatchAddress& command);

  int columns_;
  base::PageBuffer memory_row_;
  base::PageBuffer compute_memories_;
  std::vector<TileState> tiles_;
};

}  // namespace npuforge::xdna
