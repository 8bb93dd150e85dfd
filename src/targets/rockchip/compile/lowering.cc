#include "targets/rockchip/compile/lowering.h"

#include <algorithm>

#include "base/error.h"
#include "targets/rockchip/compile/transfers.h"

namespace npuforge::rockchip::compile {

std::vector<GraphUse> GraphUse::of(const ir::Graph& graph) {
  std::vector<GraphUse> uses(graph.tensors.size());
  for (const ir::Operator& op : graph.operators) {
    for (const ir::TensorId id : op.inputs) uses[id].readers.push_back(&op);
    for (const ir::TensorId id : op.outputs) uses[id].writer = &op;
  }
  return uses;
}

Lowering::Lowering(const ir::Graph& graph, std::span<const GraphUse> uses,
                   const compiler::Partition& partition, Schedule& schedule)
    : graph_(graph), uses_(uses), partition_(partition), schedule_(schedule) {
  for (const uint32_t index : partition.operators) {
    const ir::Operator& op = graph.operators[index];
    for (const ir::TensorId id : op.inputs) places_[id].readers.push_back(&op);
    for (const ir::TensorId id : op.outputs) places_[id].writer = &op;
  }
  for (const ir::TensorId id : partition.inputs) places_[id].on_host = true;
  for (const ir::TensorId id : partition.outputs) places_[id].is_output = true;
}

void Lowering::run(void (*lower)(const ir::Node&, Lowering&)) {
  for (const uint32_t index : partition_.operators) {
    const ir::Operator& op = graph_.operators[index];
    schedule_.serve(index);
    base::within(ir::describe_operator(index, schedule_.program().operators[index].type, op.name),
                 [&] {
                   if (!absorbed_.contains(&op)) lower(ir::Node(graph_.tensors, op), *this);
                   for (const ir::TensorId id : op.outputs) {
                     if (places_[id].is_output) fetch(id);
                   }
                 });
  }
}

Cube Lowering::features(ir::TensorId id) { return features(id, cube_of(graph_.tensors[id])); }

Cube Lowering::features(ir::TensorId id, const Cube& form) {
  Place& place = places_[id];
  for (const Cube& cube : place.cubes) {
    if (cube.channels != form.channels || cube.type != form.type || cube.packed != form.packed)
      continue;
    if (cube.width == form.width) return cube;
    if (!cube.packed) return cube.with_width(form.width);
  }
  Cube cube = form;
  if (graph_.tensors[id].is_constant()) {
    cube.address = schedule_.add_constant(lay_out(graph_.tensors[id], form));
  } else {
    fetch(id);
    if (place.arrives_after_job == schedule_.open_job()) schedule_.end_job();
    cube = schedule_.allocate(form);
    schedule_.upload(id, cube);
  }
  return place.cubes.emplace_back(cube);
}

Cube Lowering::features_for(ir::TensorId id, Convolution convolution) {
  const Cube plain = cube_of(graph_.tensors[id]);
  const kernels::Window& window = convolution.window;
  if (!find(id) && (plain.channels == 1 || plain.channels == 3) && !convolution.depthwise &&
      plain.width == window.columns.input && plain.width > 1 && window.columns.pad_before >= 0 &&
      convolution.pad_value == device_zero_point(graph_.tensors[id])) {
    const Cube packed = Cube::packed_image(plain.type, plain.height, plain.width, plain.channels);
    convolution.input = packed.rows({0, window.rows.input});
    if (fits_the_cbuf(convolution)) return features(id, packed);
  }
  return features(id, plain);
}

std::optional<Cube> Lowering::find(ir::TensorId id) const {
  const auto place = places_.find(id);
  if (place == places_.end()) return std::nullopt;
  const auto cube = std::ranges::find(place->second.cubes, false, &Cube::packed);
  return cube == place->second.cubes.end() ? std::nullopt : std::optional(*cube);
}

Cube Lowering::define(ir::TensorId id) {
  return places_[id].cubes.emplace_back(schedule_.allocate(cube_of(graph_.tensors[id])));
}

void Lowering::define(ir::TensorId id, const Cube& cube) { places_[id].cubes.push_back(cube); }

void Lowering::fetch(ir::TensorId id) {
  Place& place = places_[id];
  if (place.on_host || graph_.tensors[id].is_constant()) return;
  schedule_.download(place.cubes.at(0), id);
  define_on_host(id);
}

void Lowering::define_on_host(ir::TensorId id) {
  places_[id].on_host = true;
  places_[id].arrives_after_job = schedule_.open_job();
}

const ir::Operator* Lowering::sole_reader(ir::TensorId id) const {
  const Place& place = places_.at(id);
  return place.readers.size() == 1 && !place.is_output ? place.readers[0] : nullptr;
}

const ir::Operator* Lowering::writer(ir::TensorId id) const { return places_.at(id).writer; }

const std::vector<const ir::Operator*>& Lowering::readers(ir::TensorId id) const {
  return places_.at(id).readers;
}

bool Lowering::is_ready(ir::TensorId id) const {
  const Place& place = places_.at(id);
  return place.on_host || !place.cubes.empty() || graph_.tensors[id].is_constant();
}

void Lowering::absorb(const ir::Operator& op) { absorbed_.insert(&op); }

}  // namespace npuforge::rockchip::compile
