// A traced call graph.
//
// A *node* is a kernel on a core, or a buffer in the memory tile. The call graph calls it once for
// each *turn*. An input always comes from the same output, turn for turn, and no result is skipped
// or used in two turns. So the graph has no cycle, connected nodes take equally many turns, and
// every turn can finish before the next begins: such a graph cannot deadlock.
#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "npuforge/array_spec.h"
#include "npuforge/host_kernel.h"
#include "numeric/scalar.h"
#include "targets/xdna/compile/walk.h"

namespace npuforge::xdna {

/// A node's input or output; or, at the host, one of `Graph::reads` or `Graph::writes`.
struct End {
  static constexpr int kHost = -1;

  int node = kHost;
  int port = 0;

  bool is_host() const { return node == kHost; }
  auto operator<=>(const End&) const = default;
};

struct HostBuffer {
  std::string name;
  ArraySpec spec;
  bool is_read = false;
  bool is_written = false;
};

/// The words of a host buffer that one turn moves.
struct Piece {
  int buffer = 0;
  Walk walk;

  bool operator==(const Piece&) const = default;
};

/// A piece for each turn.
using HostStream = std::vector<Piece>;

struct HostWrite {
  End source;
  HostStream pieces;
};

struct Node {
  enum class Kind : uint8_t { kKernel, kPassThrough, kSplit, kConcat };

  Kind kind = Kind::kKernel;
  std::string name;
  int parts = 1;  ///< of a split

  HostKernel kernel;
  std::string bound_as;  ///< as `find_kernel` takes it
  std::optional<int> row;

  /// The first call fixes what follows. A kernel's outputs may be declared before it.
  std::vector<ArraySpec> outputs;
  std::vector<ArraySpec> inputs;
  std::vector<End> sources;
  std::vector<numeric::Scalar> parameters;
  int64_t turns = 0;

  bool is_kernel() const { return kind == Kind::kKernel; }
  std::string input_name(int port) const;
  std::string output_name(int port) const;
};

/// An array in the call graph: a view of a host buffer, or a node's result.
struct Value {
  ArraySpec spec;

  int buffer = 0;
  int64_t offset = 0;            ///< in bytes
  std::vector<int64_t> strides;  ///< in bytes

  End source;
  int64_t turn = 0;
};

/// What a method refuses leaves the graph as it was.
class Graph {
 public:
  explicit Graph(std::string name);

  int add_buffer(std::string name, const ArraySpec& spec);
  /// Its name gets the first free number as a suffix, unless `is_named`.
  int add_node(Node node, bool is_named = false);

  std::vector<Value> call(int index, std::span<const Value> inputs,
                          std::span<const double> parameters);
  void write(const Value& destination, const Value& value);

  /// Refuses a graph whose trace may have been sound so far, but must not end here.
  void check_complete() const;

  const std::string& name() const { return name_; }
  const std::vector<HostBuffer>& buffers() const { return buffers_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  /// The nodes that were called, each after those that feed it.
  const std::vector<int>& order() const { return order_; }
  /// One for each input that the host feeds.
  const std::vector<HostStream>& reads() const { return reads_; }
  const std::vector<HostWrite>& writes() const { return writes_; }
  /// The buffers that a call takes: the inputs, then the outputs.
  std::vector<int> arguments() const;

  /// "plusn_0.out_buffer", or the name of a host buffer.
  std::string source_name(End source) const;
  std::string sink_name(End sink) const;

 private:
  bool is_taken(const std::string& name) const;
  Piece piece_of(const Value& view) const;
  void check_input(const Node& node, int port, const Value& input) const;
  void check_overlaps() const;

  std::string name_;
  std::vector<HostBuffer> buffers_;
  std::vector<Node> nodes_;
  std::vector<int> order_;
  std::vector<HostStream> reads_;
  std::vector<HostWrite> writes_;
};

}  // namespace npuforge::xdna
