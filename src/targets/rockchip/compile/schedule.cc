#include "targets/rockchip/compile/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/program_parts.h"
#include "targets/rockchip/compile/task_encoder.h"

namespace npuforge::rockchip::compile {
namespace {

using runtime::BufferId;
using runtime::Location;
using runtime::Memory;

/// Of each half of `Task::node`.
constexpr uint32_t kLastNumber = (1U << Task::kSourceBits) - 1;

std::shared_ptr<const Table> table_of(const Work& work) {
  if (const auto* convolution = std::get_if<Convolution>(&work)) return convolution->stages.table;
  const auto* pass = std::get_if<Pass>(&work);
  return pass ? pass->stages.table : nullptr;
}

int64_t end_of(const Cube& cube) {
  return cube.address.offset + (cube.surfaces() - 1) * cube.surface_pitch +
         (cube.height - 1) * cube.row_pitch + cube.width * cube.pixel_bytes();
}

}  // namespace

void Schedule::serve(uint32_t source) {
  source_ = source;
  rounds_.back().sources.insert(source);
}

Address Schedule::add_block(Block block) {
  blocks_.push_back(std::move(block));
  return {static_cast<uint32_t>(blocks_.size() - 1)};
}

Address Schedule::allocate(int64_t bytes) {
  return add_block({.lifetime = {static_cast<uint64_t>(bytes)}});
}

Cube Schedule::allocate(Cube cube) {
  cube.address = allocate(cube.bytes());
  return cube;
}

Address Schedule::add_constant(std::vector<uint8_t> bytes) {
  if (source_) program_.operators[*source_].weight_bytes += bytes.size();
  return add_block(
      {.kind = Block::Kind::kConstant, .lifetime = {bytes.size()}, .contents = std::move(bytes)});
}

Affine::PerChannel Schedule::add_operands(const ChannelOperands& operands) {
  return {add_constant(pack_operands(operands)), !operands.addends.empty(),
          !operands.weight_offsets.empty(), !operands.multipliers.empty()};
}

bool Schedule::nest(Address part, Address whole, int64_t room) {
  Block& block = blocks_[part.block];
  if (block.kind != Block::Kind::kActivation || block.nested_at || part.offset != 0 ||
      block.lifetime.size > static_cast<uint64_t>(room)) {
    return false;
  }
  block.nested_at = whole;
  uint64_t& size = blocks_[whole.block].lifetime.size;
  size = std::max(size, whole.offset + block.lifetime.size);
  return true;
}

Location Schedule::locate(Address address) const {
  const Location start = blocks_[address.block].location;
  return {start.buffer, start.offset + address.offset};
}

void Schedule::add_task(size_t list, Registers registers) {
  expect_few_tasks(++tasks_);
  Round& round = rounds_.back();
  for (const auto& [offset, address] : registers.references)
    blocks_[address.block].lifetime.use_at(round.last_moment);
  const auto work = static_cast<uint32_t>(round.last_moment - round.first_moment);
  round.lists[list].push_back(
      {work << Task::kSourceBits | std::min(source_.value_or(kLastNumber), kLastNumber),
       std::move(registers)});
  if (source_) ++program_.operators[*source_].jobs;
}

void Schedule::add(const Work& work) {
  if (rounds_.back().last_moment - rounds_.back().first_moment == kLastNumber) end_job();
  if (source_) serve(*source_);
  ++rounds_.back().last_moment;
  for (const Cube& cube : cubes_of(work)) {
    uint64_t& size = blocks_[cube.address.block].lifetime.size;
    size = std::max<uint64_t>(size, end_of(cube));
  }
  const std::vector<std::vector<Tile>> lists = tile(work, options_);
  for (size_t list = 0; list < lists.size(); ++list) {
    if (const auto table = table_of(work))
      add_task(list, encode_table_load(table, allocate(kAtomBytes)));
    for (const Tile& part : lists[list]) add_task(list, encode(part));
  }
}

ir::TensorId Schedule::add_tensor(ir::Tensor tensor, std::optional<Address> address) {
  const ir::TensorId id = compiler::add_tensor(program_, std::move(tensor));
  if (address) tensors_.emplace_back(id, *address);
  return id;
}

runtime::Step Schedule::make_step(ir::Operator op) const {
  return {std::move(op), source_ ? std::vector{*source_} : std::vector<uint32_t>()};
}

void Schedule::add_step_before_job(ir::Operator op) {
  rounds_.back().before.push_back(make_step(std::move(op)));
}

void Schedule::add_step_after_job(ir::Operator op) {
  rounds_.back().after.push_back(make_step(std::move(op)));
}

void Schedule::end_job() {
  const size_t moment = rounds_.back().last_moment + 1;
  rounds_.push_back({.first_moment = moment, .last_moment = moment});
}

void Schedule::place_activations() {
  const std::map<ir::TensorId, Address> addresses(tensors_.begin(), tensors_.end());
  const auto use = [&](const std::vector<runtime::Step>& steps, size_t moment) {
    for (const runtime::Step& step : steps) {
      const auto& op = std::get<ir::Operator>(step.work);
      for (const auto* ids : {&op.inputs, &op.outputs}) {
        for (const ir::TensorId id : *ids) {
          if (addresses.contains(id)) blocks_[addresses.at(id).block].lifetime.use_at(moment);
        }
      }
    }
  };
  for (const Round& round : rounds_) {
    use(round.before, round.first_moment);
    use(round.after, round.last_moment);
  }

  std::vector<compiler::Lifetime> lifetimes(blocks_.size());
  compiler::Nesting nesting(blocks_.size());
  for (size_t index = 0; index < blocks_.size(); ++index) {
    const Block& block = blocks_[index];
    if (block.kind != Block::Kind::kActivation) continue;
    if (block.lifetime.is_used()) lifetimes[index] = block.lifetime;
    if (const std::optional<Address>& outer = block.nested_at)
      nesting.put(index, {outer->block, static_cast<uint64_t>(outer->offset)});
  }
  const compiler::MemoryPlan plan = compiler::plan_memory(std::move(lifetimes), std::move(nesting));
  if (plan.size == 0) return;

  if (!arena_) arena_ = add_buffer(program_, "activations", Memory::kDevice, {});
  const BufferId arena = *arena_;
  program_.buffers[arena].size = std::max(program_.buffers[arena].size, plan.size);
  for (size_t index = 0; index < blocks_.size(); ++index) {
    if (blocks_[index].kind == Block::Kind::kActivation)
      blocks_[index].location = {arena, plan.offsets[index]};
  }
}

void Schedule::place_constants() {
  const auto buffer = static_cast<BufferId>(program_.buffers.size());
  uint64_t size = 0;
  for (Block& block : blocks_) {
    if (block.kind != Block::Kind::kConstant) continue;
    block.location = {buffer, size};
    size += base::round_up(block.lifetime.size, compiler::kTensorAlignment);
  }
  if (size == 0) return;
  const base::ByteSpan bytes =
      compiler::add_constants(program_, fmt::format("weights{}", weight_buffers_++), size);
  for (Block& block : blocks_) {
    const std::vector<uint8_t> contents = std::move(block.contents);
    if (!contents.empty()) std::ranges::copy(contents, &bytes[block.location.offset]);
  }
}

void Schedule::append(Round& round) {
  std::ranges::move(round.before, std::back_inserter(program_.steps));
  if (!round.lists[0].empty()) {
    std::map<BufferId, bool> is_written;
    const auto locate_and_bind = [&](Address address) {
      const Location location = locate(address);
      is_written[location.buffer] |= blocks_[address.block].kind == Block::Kind::kActivation;
      return location;
    };
    runtime::DeviceJob job = link(round.lists, locate_and_bind, program_, jobs_++);
    for (const auto& [buffer, written] : is_written)
      (written ? job.writes : job.reads).push_back(buffer);
    program_.steps.push_back({std::move(job), {round.sources.begin(), round.sources.end()}});
  }
  std::ranges::move(round.after, std::back_inserter(program_.steps));
}

void Schedule::finish() {
  place_activations();
  place_constants();
  for (const auto& [id, address] : tensors_) program_.locations[id] = locate(address);
  for (Round& round : rounds_) append(round);
  source_.reset();
  blocks_.clear();
  tensors_.clear();
  rounds_ = std::vector<Round>(1);
}

}  // namespace npuforge::rockchip::compile
