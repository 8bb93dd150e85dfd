// From a TOSA module to a Graph, with every check of the specification that needs no input values.
#pragma once

#include <map>

#include "formats/tosa/module.h"
#include "ir/graph.h"

namespace npuforge::tosa {

/// The limits within which an implementation must give the specified result.
struct Level {
  int64_t kernel;
  int64_t stride;
  int64_t scale;
  size_t nesting;
  size_t list_length;
};

constexpr Level kLevel8k{8192, 8192, 256, 6, 64};
constexpr Level kNoLevel{INT32_MAX, INT32_MAX, 2048, 256, 256};

enum class Evaluation {
  kNormal,
  /// Every float but the constant weights of convolutions becomes float64. A RESCALE with inexact
  /// rounding gives the lowest result that it may.
  kPrecise,
  /// As kPrecise, but an operator whose accuracy depends on its operands gives what its error is
  /// measured against, and that RESCALE the highest result.
  kBounds,
};

struct ImportOptions {
  Level level = kNoLevel;
  Evaluation evaluation = Evaluation::kNormal;
};

struct Import {
  ir::Graph graph;  ///< verified
  /// Of the graph's inputs and variables, which in the graph may be wider.
  std::map<ir::TensorId, ElementType> declared_types;
  std::string beyond_level;  ///< the first thing that exceeds the level; empty if nothing does
};

/// Its file is stamped with a later version.
bool is_past_1_0(const Module& module);

/// An Error of the kind kBadInput says that the module is illegal TOSA, and one of the kind
/// kFailure that it is past npuforge's limits.
Import import_module(const Module& module, const ImportOptions& options = {});

}  // namespace npuforge::tosa
