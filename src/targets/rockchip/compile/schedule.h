// Collects works, the memory that they use and the host steps around them, and appends all that to
// a Program. It needs no Graph:
//
//   Schedule schedule(program, {.cores = 3});
//   const Cube a = schedule.allocate(Cube::dense(Precision::kFloat16, rows, 1, depth));
//   const Cube c = schedule.allocate(Cube::dense(Precision::kFloat32, rows, 1, columns));
//   schedule.upload(a_on_host, a);
//   schedule.add(Convolution::pointwise(a, c, schedule.add_constant(pack_weights(filter, b))));
//   schedule.download(c, c_on_host);
//   schedule.finish();
//
// Works go into the *open job* until `end_job`. Host steps run before all of it or after all of it.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "compiler/memory_planner.h"
#include "targets/rockchip/compile/linker.h"
#include "targets/rockchip/compile/tiling.h"
#include "targets/rockchip/compile/weights.h"

namespace npuforge::rockchip::compile {

class Schedule {
 public:
  /// `program` must outlive it.
  Schedule(runtime::Program& program, const TilingOptions& options)
      : program_(program), options_(options) {}

  runtime::Program& program() { return program_; }

  /// What follows serves this one of the program's operators.
  void serve(uint32_t source);

  /// A block of the arena, for as long as works and steps use it. It grows to hold the padding
  /// channels that works touch.
  Address allocate(int64_t bytes);
  Cube allocate(Cube cube);
  /// Read-only memory with these contents.
  Address add_constant(std::vector<uint8_t> bytes);
  Affine::PerChannel add_operands(const ChannelOperands& operands);
  /// Lays the block that starts at `part` into another one, if all that works have touched of it
  /// fits `room` bytes and it has no such place yet.
  bool nest(Address part, Address whole, int64_t room);

  /// An Error if the chip cannot run it.
  void add(const Work& work);

  /// A tensor of the program that lies at `address`, or else in host memory.
  ir::TensorId add_tensor(ir::Tensor tensor, std::optional<Address> address = std::nullopt);
  void add_step_before_job(ir::Operator op);
  void add_step_after_job(ir::Operator op);
  void end_job();
  /// How many have ended.
  size_t open_job() const { return rounds_.size() - 1; }

  /// Between a tensor in host memory, with its channels last, and a whole cube of as many elements.
  /// uint8 is int8 on the device, less 128, and floats take the cube's precision. An upload comes
  /// before the open job, and a download after it.
  void upload(ir::TensorId tensor, const Cube& cube);
  void download(const Cube& cube, ir::TensorId tensor);

  /// Plans the arena and appends the buffers and steps. It may then collect more, which knows no
  /// Address from before and uses the same arena.
  void finish();

 private:
  struct Block {
    enum class Kind : uint8_t { kActivation, kConstant };
    Kind kind = Kind::kActivation;
    compiler::Lifetime lifetime;
    runtime::Location location;  ///< known at the end
    std::optional<Address> nested_at;
    std::vector<uint8_t> contents;
  };

  /// One job with the steps around it.
  struct Round {
    std::vector<runtime::Step> before;
    TaskLists lists;
    std::set<uint32_t> sources;
    std::vector<runtime::Step> after;
    size_t first_moment = 0;
    size_t last_moment = 0;
  };

  Address add_block(Block block);
  runtime::Location locate(Address address) const;
  runtime::Step make_step(ir::Operator op) const;
  void add_task(size_t list, Registers registers);
  void place_activations();
  void place_constants();
  void append(Round& round);

  runtime::Program& program_;
  TilingOptions options_;
  std::optional<runtime::BufferId> arena_;
  int64_t tasks_ = 0;
  size_t jobs_ = 0;
  size_t weight_buffers_ = 0;

  // Since the last `finish`.
  std::optional<uint32_t> source_;
  std::vector<Block> blocks_;
  std::vector<std::pair<ir::TensorId, Address>> tensors_;
  std::vector<Round> rounds_ = std::vector<Round>(1);
};

}  // namespace npuforge::rockchip::compile
