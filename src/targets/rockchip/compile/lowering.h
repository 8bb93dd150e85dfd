// What the layers of one partition share while they become works: where each tensor is.
#pragma once

#include <map>
#include <set>

#include "compiler/backend.h"
#include "targets/rockchip/compile/schedule.h"

namespace npuforge::rockchip::compile {

/// Of a tensor in the whole Graph.
struct GraphUse {
  const ir::Operator* writer = nullptr;
  std::vector<const ir::Operator*> readers;  ///< once for each time that they name it

  /// One for each tensor.
  static std::vector<GraphUse> of(const ir::Graph& graph);
};

class Lowering {
 public:
  /// All four must outlive it.
  Lowering(const ir::Graph& graph, std::span<const GraphUse> uses,
           const compiler::Partition& partition, Schedule& schedule);

  /// Calls `lower` for each operator, and downloads the partition's outputs.
  void run(void (*lower)(const ir::Node&, Lowering&));

  const ir::Graph& graph() const { return graph_; }
  Schedule& schedule() { return schedule_; }

  /// The tensor on the device, in the form of `cube_of`. It is uploaded or made a constant if it is
  /// not there. One that a reshape has left with other channels goes through the host, which ends
  /// the open job.
  Cube features(ir::TensorId id);
  /// The same elements in the same order, with the precision and the sizes of `form`.
  Cube features(ir::TensorId id, const Cube& form);
  /// For a direct convolution that has all but its input: packed, if the tensor is an image of one
  /// or three channels on the host. Its rows are padded with its zero point.
  Cube features_for(ir::TensorId id, Convolution convolution);
  /// How the tensor is on the device by now, if it is.
  std::optional<Cube> find(ir::TensorId id) const;

  /// Allocates `cube_of` the tensor, for a work to write.
  Cube define(ir::TensorId id);
  /// Says that a cube, whose rows have no gaps, holds the tensor's elements in their order.
  void define(ir::TensorId id, const Cube& cube);

  /// Downloads the tensor after the open job, unless it is on the host.
  void fetch(ir::TensorId id);
  /// Says that a host step of the Schedule makes the tensor, after the open job.
  void define_on_host(ir::TensorId id);

  /// The operator that alone needs the tensor, if it is in this partition and reads it once.
  const ir::Operator* sole_reader(ir::TensorId id) const;
  /// The operator of this partition that makes it, if there is one.
  const ir::Operator* writer(ir::TensorId id) const;
  /// Those of this partition, in their order.
  const std::vector<const ir::Operator*>& readers(ir::TensorId id) const;
  /// Whether anything after this partition needs it.
  bool is_output(ir::TensorId id) const { return places_.at(id).is_output; }
  const GraphUse& use_in_graph(ir::TensorId id) const { return uses_[id]; }
  /// Whether `features` can be asked for it by now.
  bool is_ready(ir::TensorId id) const;
  /// A later operator has become a part of the current one, which defines its output.
  void absorb(const ir::Operator& op);
  /// The works that follow are this operator's.
  void serve(const ir::Operator& op) { schedule_.serve(&op - graph_.operators.data()); }

 private:
  struct Place {
    std::vector<Cube> cubes;
    bool on_host = false;
    std::optional<size_t> arrives_after_job;
    std::vector<const ir::Operator*> readers;
    const ir::Operator* writer = nullptr;
    bool is_output = false;
  };

  const ir::Graph& graph_;
  std::span<const GraphUse> uses_;
  const compiler::Partition& partition_;
  Schedule& schedule_;
  std::map<ir::TensorId, Place> places_;
  std::set<const ir::Operator*> absorbed_;
};

}  // namespace npuforge::rockchip::compile
