// Builds a Graph from TFLite's tensors and operators, be they a file's or an interpreter's.
#pragma once

#include <map>
#include <span>
#include <string>

#include "base/allowance.h"
#include "formats/tflite/stored_operator.h"
#include "ir/evaluator.h"

namespace npuforge::tflite {

/// The tensors of one subgraph, by TFLite's index. An index that is out of range is an Error.
class StoredTensors {
 public:
  virtual ~StoredTensors() = default;

  /// As it is stored: possibly empty, long or unprintable.
  virtual std::string_view name(int32_t index) const = 0;
  virtual ir::Shape shape(int32_t index) const = 0;
  /// Sets the type, the quantisation and a constant's value, as they are stored. An Error for a
  /// kind of tensor that a Graph cannot hold.
  virtual void read_contents(int32_t index, ir::Tensor& tensor) const = 0;
};

/// What users call a layer: the name of its first output.
std::string layer_name(const StoredOperator& op, const StoredTensors& tensors);

class GraphReader {
 public:
  /// An interpreter does not tell how large its model is.
  static constexpr uint64_t kAssumedFileBytes = 32 << 20;

  /// `stored` must outlive the reader. With an `evaluator`, operators on constants are folded.
  explicit GraphReader(const StoredTensors& stored, ir::Evaluator evaluator = {},
                       uint64_t file_bytes = kAssumedFileBytes)
      : stored_(stored),
        evaluator_(std::move(evaluator)),
        allowance_(base::Allowance::to_compute(file_bytes)) {}

  /// Reads each tensor when it is first used, so that leftovers of a converter do no harm.
  std::vector<ir::TensorId> tensors(std::span<const int32_t> indices);

  /// The verified operators that it becomes, with LiteRT's arithmetic, for the caller to append to
  /// the graph. Its outputs have been given the shapes that follow from the inputs. After an Error
  /// the graph is as sound as before, and reading may go on.
  std::vector<ir::Operator> lower(const StoredOperator& stored);

  /// TFLite's index of a tensor of the graph that came from there.
  int32_t index_of(ir::TensorId id) const { return indices_.at(id); }

  /// Its operators, inputs and outputs are the caller's to fill in.
  ir::Graph& graph() { return graph_; }

 private:
  friend class Lowering;

  ir::TensorId tensor(int32_t index);

  const StoredTensors& stored_;
  ir::Evaluator evaluator_;
  base::Allowance allowance_;
  ir::Graph graph_;
  std::map<int32_t, ir::TensorId> ids_;
  std::map<ir::TensorId, int32_t> indices_;
};

}  // namespace npuforge::tflite
