// The messages of an ONNX file, as far as they matter to a run. Names and tensors point into the
// file's bytes, which must outlive them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace npuforge::onnx {

/// Of graphs inside attributes, and of functions that call each other.
constexpr int kMaxNesting = 32;

/// A TensorProto whose values have not been looked at.
struct StoredTensor {
  std::string_view name;
  int32_t type = 0;
  std::vector<int64_t> shape;
  std::optional<base::ByteView> raw;
  bool is_external = false;
  std::string_view location;
  std::string_view offset;
  std::string_view length;
  base::ByteView message;
};

struct StoredGraph;

struct Attribute {
  std::string_view name;
  /// Inside a function: the attribute of the caller that this one stands for.
  std::string_view reference;
  std::string_view text;
  std::vector<int64_t> integers;  ///< one, or a list
  std::vector<float> reals;       ///< one, or a list
  std::shared_ptr<const StoredTensor> tensor;
  std::shared_ptr<const StoredGraph> graph;
};

struct StoredNode {
  std::string_view name;
  std::string_view type;
  std::string_view domain;  ///< empty for ONNX's own
  std::string_view overload;
  std::vector<std::string_view> inputs;  ///< an empty name leaves one out
  std::vector<std::string_view> outputs;
  std::vector<Attribute> attributes;
};

struct Dimension {
  int64_t size = -1;  ///< negative if it is left open
  std::string_view name;
};

/// An input or an output of a graph.
struct Port {
  std::string_view name;
  int32_t type = 0;  ///< 0 unless it is declared as a tensor
  std::optional<std::vector<Dimension>> shape;
};

struct StoredGraph {
  std::vector<StoredNode> nodes;
  std::vector<StoredTensor> initializers;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct StoredFunction {
  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  std::vector<Attribute> defaults;
  StoredGraph body;  ///< its ports have only names
  int64_t opset = 0;
};

struct StoredModel {
  StoredGraph graph;
  std::vector<StoredFunction> functions;
  int64_t opset = 0;  ///< of ONNX's own domain
};

/// ONNX has no signature, so this goes by the first field or by the outermost ones.
bool looks_like_model(base::ByteView file);

StoredModel parse_model(base::ByteView file);

/// The values of a tensor that lists them as numbers: the low `width` bytes of each. An Error if
/// they take more than `most_bytes`.
std::vector<uint8_t> listed_values(const StoredTensor& tensor, size_t width, size_t most_bytes);

/// A name from the file, fit for a message.
std::string printable_name(std::string_view name);

}  // namespace npuforge::onnx
