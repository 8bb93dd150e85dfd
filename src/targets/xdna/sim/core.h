// The seam between the array and a model of its cores.
//
// The array knows nothing of what a core computes. When one is enabled, it asks a CoreFactory for a
// Core, and gives that turns between the moves of the DMAs. host_core.h makes Cores that call host
// kernels. A model of the instruction set would fetch from `CoreBus::program` instead, and need
// nothing else of the array.
#pragma once

#include <functional>
#include <memory>

#include "targets/xdna/sim/partition.h"

namespace npuforge::xdna {

struct LockRequest {
  Lock* lock = nullptr;
  int value = 0;
};

/// What a core reaches, by its own addresses and lock ids. Anything else is an Error. What it hands
/// out stays valid for as long as the Core lives.
class CoreBus {
 public:
  CoreBus(Partition& partition, Tile tile) : partition_(&partition), tile_(tile) {}

  Tile tile() const { return tile_; }
  base::ByteView program() const { return partition_->at(tile_).program; }
  /// They must lie in one tile.
  base::ByteSpan memory(uint32_t address, uint32_t bytes) const;
  Lock& lock(int id) const;

 private:
  Partition* partition_;
  Tile tile_;
};

class Core {
 public:
  virtual ~Core();

  /// Runs until it waits for a lock, or for a bounded while. Returns about how many words it has
  /// handled, a step being one: 0 only if it could do nothing at all.
  virtual int64_t take_turn() = 0;

  /// For the report of a deadlock: what it waits for (no lock if it has halted), and whether it
  /// could ever release `lock`.
  virtual LockRequest request() const = 0;
  virtual bool may_release(const Lock& lock) const = 0;
};

/// Makes a Core in its state after reset.
using CoreFactory = std::function<std::unique_ptr<Core>(const CoreBus&)>;

}  // namespace npuforge::xdna
