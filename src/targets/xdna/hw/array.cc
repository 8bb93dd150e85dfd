#include "targets/xdna/hw/array.h"

#include "base/error.h"

namespace npuforge::xdna {

uint32_t Address::pack() const {
  const auto column = static_cast<uint32_t>(tile.column);
  const auto row = static_cast<uint32_t>(tile.row);
  const uint32_t word = column << kColumnShift | row << kRowShift | offset;
  if (unpack(word) != *this)
    base::reject("offset {:#x} of tile {} has no address in the array", offset, to_string(tile));
  return word;
}

std::string_view name_of(TileKind kind) {
  if (kind == TileKind::kShim) return "shim";
  return kind == TileKind::kMemory ? "memory tile" : "compute tile";
}

std::string_view name_of(Direction direction) {
  return direction == Direction::kS2mm ? "S2MM" : "MM2S";
}

std::string to_string(Tile tile) { return fmt::format("({},{})", tile.column, tile.row); }

}  // namespace npuforge::xdna
