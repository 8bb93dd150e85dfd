#include "targets/xdna/sim/core.h"

#include "base/error.h"

namespace npuforge::xdna {

Core::~Core() = default;

base::ByteSpan CoreBus::memory(uint32_t address, uint32_t bytes) const {
  const std::optional<int> window = kCoreWindows.find(address);
  const std::optional<Tile> owner =
      window ? tile_through(static_cast<Window>(*window), tile_) : std::nullopt;
  if (!owner)
    base::reject("it has no memory at {:#x}; its own is at {:#x}", address,
                 core_address(Window::kOwn, 0));
  const base::ByteSpan rest =
      partition_->at(*owner).memory.subspan(address - kCoreWindows.at(*window));
  if (bytes > rest.size())
    base::reject("{} bytes at {:#x} pass the end of the memory of {}", bytes, address,
                 to_string(*owner));
  return rest.first(bytes);
}

Lock& CoreBus::lock(int id) const {
  const int count = kComputeLayout.locks.count;
  const std::optional<Tile> owner = id >= 0 && id / count < kCoreWindows.count
                                        ? tile_through(static_cast<Window>(id / count), tile_)
                                        : std::nullopt;
  if (!owner)
    base::reject("it has no lock id {}; its own start at {}", id, core_lock(Window::kOwn, 0));
  return partition_->at(*owner).locks[id % count];
}

}  // namespace npuforge::xdna
