// What rknn_init takes: a .rknn file, or a .npuf file that is made to look like one.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "npuforge/rknn.h"

namespace npuforge::rknnrt {

/// `tensor` is as callers see it: an input of four dimensions is NHWC, and an output has the order
/// of the model.
struct ModelPort : RknnPort {
  bool channels_first = false;  ///< the Session's tensor is NCHW, if it has four dimensions
  /// Of a quantised input that has no mean and deviation: 8-bit values span its range.
  bool spans_range = false;
  /// Rockchip's library calls even floats quantised. Programs that know this look for FP16 alone.
  bool is_affine = true;
};

/// Immutable, and safe to share between threads.
class LoadedModel {
 public:
  /// Errors call the file `name`. Its bytes are copied.
  LoadedModel(base::ByteView file, const std::string& name);
  /// The file stays mapped.
  explicit LoadedModel(const std::string& path);

  /// A Refusal if it cannot run. Its inputs and outputs have the types of the ports.
  Program program(uint32_t core_mask) const;

  std::vector<ModelPort> inputs;
  std::vector<ModelPort> outputs;
  std::vector<std::string> operator_types;
  std::string custom_string;
  uint64_t arena_bytes = 0;

 private:
  void adopt(const RknnFile& file);
  void adopt(const Program& program, const std::string& name);

  /// One of these.
  std::optional<RknnFile> vendors_;
  std::optional<Program> ours_;
};

}  // namespace npuforge::rknnrt
