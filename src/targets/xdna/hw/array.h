// The array of Phoenix: its tiles, and where each kind of tile keeps what.
//
// Row 0 is the *shim*, which reaches host memory, row 1 the *memory tile*, and the rows above are
// *compute tiles*. Columns count from the start of an application's partition. A *word* is 32 bits.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace npuforge::xdna {

constexpr std::string_view kChip = "phoenix";
/// The columns that have a shim, which a partition needs.
constexpr int kColumns = 4;
constexpr int kRows = 6;
constexpr int kShimRow = 0;
constexpr int kMemoryRow = 1;
constexpr int kFirstComputeRow = 2;
constexpr int kComputeRows = kRows - kFirstComputeRow;

constexpr uint32_t kWordBytes = 4;

enum class TileKind : uint8_t { kShim, kMemory, kCompute };

struct Tile {
  int column = 0;
  int row = 0;

  constexpr TileKind kind() const {
    if (row == kShimRow) return TileKind::kShim;
    return row == kMemoryRow ? TileKind::kMemory : TileKind::kCompute;
  }
  auto operator<=>(const Tile&) const = default;
};

/// A byte of a tile's address space.
struct Address {
  static constexpr int kColumnShift = 25;
  static constexpr int kRowShift = 20;
  static constexpr uint32_t kTileBytes = 1U << kRowShift;

  Tile tile;
  uint32_t offset = 0;

  static constexpr Address unpack(uint32_t word) {
    return {{static_cast<int>(word >> kColumnShift), static_cast<int>(word >> kRowShift & 31)},
            word % kTileBytes};
  }
  /// An Error if a part does not fit its bits.
  uint32_t pack() const;

  auto operator<=>(const Address&) const = default;
};

/// Of a DMA channel: stream to memory, or memory to stream.
enum class Direction : uint8_t { kS2mm, kMm2s };

/// Equal things at a fixed distance in a tile's address space.
struct Bank {
  uint32_t base = 0;
  uint32_t stride = 0;  ///< in bytes
  int count = 0;

  constexpr uint32_t at(int index) const { return base + stride * index; }
  /// Which of them holds the byte at `offset`.
  constexpr std::optional<int> find(uint32_t offset) const {
    if (offset < base || offset >= at(count)) return std::nullopt;
    return static_cast<int>((offset - base) / stride);
  }
};

struct TileLayout {
  uint32_t memory_bytes;  ///< of data, from offset 0
  Bank locks;
  Bank descriptors;
  int descriptor_words;
  Bank s2mm;
  Bank mm2s;
  Bank masters;  ///< of the stream switch
  Bank slaves;
  Bank slots;  ///< four words for each slave, for packets
  /// How the tile's DMA names the tile's own first byte and first lock.
  uint32_t dma_memory_base;
  int dma_lock_base;

  constexpr const Bank& channels(Direction direction) const {
    return direction == Direction::kS2mm ? s2mm : mm2s;
  }
};

inline constexpr TileLayout kShimLayout{.memory_bytes = 0,
                                        .locks = {0x14000, 0x10, 16},
                                        .descriptors = {0x1D000, 0x20, 16},
                                        .descriptor_words = 8,
                                        .s2mm = {0x1D200, 8, 2},
                                        .mm2s = {0x1D210, 8, 2},
                                        .masters = {0x3F000, 4, 22},
                                        .slaves = {0x3F100, 4, 23},
                                        .slots = {0x3F200, 0x10, 23},
                                        .dma_memory_base = 0,
                                        .dma_lock_base = 0};

/// Its DMA has the western neighbour's memory and locks below its own, and the eastern one's above.
inline constexpr TileLayout kMemoryLayout{.memory_bytes = 512 << 10,
                                          .locks = {0xC0000, 0x10, 64},
                                          .descriptors = {0xA0000, 0x20, 48},
                                          .descriptor_words = 8,
                                          .s2mm = {0xA0600, 8, 6},
                                          .mm2s = {0xA0630, 8, 6},
                                          .masters = {0xB0000, 4, 17},
                                          .slaves = {0xB0100, 4, 18},
                                          .slots = {0xB0200, 0x10, 18},
                                          .dma_memory_base = 0x80000,
                                          .dma_lock_base = 64};

inline constexpr TileLayout kComputeLayout{.memory_bytes = 64 << 10,
                                           .locks = {0x1F000, 0x10, 16},
                                           .descriptors = {0x1D000, 0x20, 16},
                                           .descriptor_words = 6,
                                           .s2mm = {0x1DE00, 8, 2},
                                           .mm2s = {0x1DE10, 8, 2},
                                           .masters = {0x3F000, 4, 23},
                                           .slaves = {0x3F100, 4, 25},
                                           .slots = {0x3F200, 0x10, 25},
                                           .dma_memory_base = 0,
                                           .dma_lock_base = 0};

constexpr const TileLayout& layout_of(TileKind kind) {
  if (kind == TileKind::kShim) return kShimLayout;
  return kind == TileKind::kMemory ? kMemoryLayout : kComputeLayout;
}

/// A lock counts from 0 to this.
constexpr int kMaxLockValue = 63;
/// The tasks that a channel's queue holds.
constexpr int kQueueDepth = 4;
/// From a channel's control register to its task queue.
constexpr uint32_t kQueueOffset = 4;
/// The memory tile's channels below this may reach its neighbours.
constexpr int kNeighbourChannels = 4;

/// The descriptors that a channel may run: a memory tile gives half to its even channels and half
/// to its odd ones.
struct DescriptorRange {
  int first;
  int count;

  constexpr bool contains(int index) const { return index >= first && index < first + count; }
};

constexpr DescriptorRange descriptors_of_channel(TileKind kind, int channel) {
  const int count = layout_of(kind).descriptors.count;
  if (kind != TileKind::kMemory) return {0, count};
  return {channel % 2 * count / 2, count / 2};
}

constexpr uint32_t kProgramOffset = 0x20000;
constexpr uint32_t kProgramBytes = 16 << 10;
constexpr uint32_t kCoreControlOffset = 0x32000;

/// Whose memory and locks a core reaches, in the order of its addresses and lock ids.
enum class Window : uint8_t { kSouth, kWest, kNorth, kOwn };

inline constexpr Bank kCoreWindows{0x40000, kComputeLayout.memory_bytes, 4};

constexpr uint32_t core_address(Window window, uint32_t offset) {
  return kCoreWindows.at(static_cast<int>(window)) + offset;
}

constexpr int core_lock(Window window, int index) {
  return static_cast<int>(window) * kComputeLayout.locks.count + index;
}

/// Nothing if no compute tile is there.
constexpr std::optional<Tile> tile_through(Window window, Tile core) {
  const Tile tile{core.column - (window == Window::kWest),
                  core.row + (window == Window::kNorth) - (window == Window::kSouth)};
  if (tile.column < 0 || tile.row < kFirstComputeRow || tile.row >= kRows) return std::nullopt;
  return tile;
}

/// "shim", "memory tile", "compute tile".
std::string_view name_of(TileKind kind);
/// "S2MM", "MM2S".
std::string_view name_of(Direction direction);
/// "(0,2)".
std::string to_string(Tile tile);

}  // namespace npuforge::xdna
