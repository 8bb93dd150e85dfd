#pragma once

#include <string>
#include <vector>

#include "targets/xdna/compile/graph.h"

namespace npuforge::xdna {

/// The contents of NAME.xclbin, NAME.seq and NAME.json.
struct ApplicationFiles {
  std::vector<uint8_t> xclbin;
  std::string sequence;
  std::string metadata;
};

/// The same graph gives the same bytes.
ApplicationFiles compile(const Graph& graph);

}  // namespace npuforge::xdna
