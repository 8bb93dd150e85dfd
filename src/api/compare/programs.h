#pragma once

#include "npuforge/compare.h"
#include "runtime/program.h"

namespace npuforge::api {

/// The three forms of a model that a comparison runs.
struct Programs {
  /// With more than one thread, the target's two are compiled side by side.
  static Programs compile(const Model& model, const CompareOptions& options);

  Program whole;  ///< as users get it
  /// These two keep every tensor.
  runtime::Program layered;
  runtime::Program reference;
};

}  // namespace npuforge::api
