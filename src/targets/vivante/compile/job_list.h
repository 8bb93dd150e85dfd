// One partition as the chip will run it, before anything has an address.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "targets/vivante/compile/tp_jobs.h"
#include "targets/vivante/hw/nn_descriptor.h"

namespace npuforge::vivante {

/// An index into JobList::values.
using ValueId = size_t;

/// Unsigned bytes in device memory.
struct Value {
  int64_t bytes = 0;
  /// The value that this is a part of, as an operand of an ADD is. That may be a part in turn.
  std::optional<ValueId> whole;
  int64_t offset_in_whole = 0;
};

struct EncodedNnJob {
  NnDescriptor descriptor;  ///< without addresses
  base::SharedBytes coefficients;
};

struct Job {
  std::variant<EncodedNnJob, TpJob> work;
  ValueId input;
  ValueId output;
  uint32_t source;  ///< the Graph's operator that it serves
};

/// A tensor that crosses between host and device, with its channels interleaved.
struct Transfer {
  ir::TensorId tensor;
  ValueId value;
  uint32_t source;
};

struct JobList {
  std::vector<Value> values;
  std::vector<Transfer> uploads;
  std::vector<Job> jobs;
  std::vector<Transfer> downloads;
};

}  // namespace npuforge::vivante
