// Where a graph lies in a column: the tile of each node, its buffers and locks, and the routes.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "targets/xdna/compile/links.h"
#include "targets/xdna/compile/router.h"

namespace npuforge::xdna {

/// Buffers in a tile's memory that one writer and one reader use in turn.
struct Fifo {
  Tile tile;
  int64_t bytes = 0;
  /// Without a reader it has one buffer and no locks.
  bool is_read = true;

  /// Two, or one where the memory is short.
  std::vector<uint32_t> offsets;
  int free_lock = 0;  ///< counts the buffers that may be written
  int full_lock = 0;  ///< and those that may be read
};

struct RoutedLink : Link {
  /// Nothing between neighbouring cores, which share a Fifo.
  std::optional<Circuit> route;
};

struct Layout {
  std::map<int, Tile> tiles;  ///< by node
  std::vector<RoutedLink> links;
  std::vector<Fifo> fifos;
  /// The Fifos behind each port of a node: one, or for the whole of a split or a concatenation one
  /// for each part.
  std::map<End, std::vector<int>> input_fifos;
  std::map<End, std::vector<int>> output_fifos;

  Tile tile_of(End end) const { return end.is_host() ? Tile{0, kShimRow} : tiles.at(end.node); }
};

/// Tries every placement, and takes the one with the fewest single buffers and then the shortest
/// routes. If none will do, the Error says what the most promising one lacks.
Layout lay_out(const Graph& graph);

/// Where a kernel's parameter lies in its tile. As in Riallto, every port has a word.
uint32_t parameter_offset(const Node& node, size_t parameter);

}  // namespace npuforge::xdna
