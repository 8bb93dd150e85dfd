// The C functions of rknn_api.h and rknn_custom_op.h.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "apps/librknnrt/boundary.h"
#include "apps/librknnrt/queries.h"
#include "base/arithmetic.h"
#include "base/file.h"

namespace npuforge::rknnrt {
namespace {

using Models = Contexts<Context>;

template <typename Make>
rknn_tensor_mem* new_memory(const char* function, Make make) noexcept {
  rknn_tensor_mem* memory = nullptr;
  guarded(function, [&] { memory = make(); });
  return memory;
}

LoadedModel read_model(const void* model, uint32_t size, const rknn_init_extend* extend) {
  const char* start = &required(static_cast<const char*>(model), "model");
  if (size != 0) return LoadedModel({static_cast<const uint8_t*>(model), size}, "the model");
  if (!extend || extend->real_model_size == 0) return LoadedModel(start);
  const base::SharedBytes file = base::map_file(start);
  if (!base::fits(extend->real_model_offset, extend->real_model_size, file.size())) {
    throw Refusal(RKNN_ERR_PARAM_INVALID,
                  "{}: real_model_offset and real_model_size lie outside it", start);
  }
  return LoadedModel(file.view().subspan(extend->real_model_offset, extend->real_model_size),
                     start);
}

void expect_own_shape(const Context& context, const rknn_tensor_attr& attr) {
  const std::vector<ModelPort>& inputs = context.model().inputs;
  if (attr.index >= inputs.size() ||
      !std::ranges::equal(std::span(attr.dims, std::min<size_t>(attr.n_dims, RKNN_MAX_DIMS)),
                          inputs[attr.index].tensor.shape)) {
    throw Refusal(RKNN_ERR_MODEL_INVALID, "the model has static shapes, and this is not input {}'s",
                  attr.index);
  }
}

void expect_size(const rknn_tensor_mem* memory, uint32_t needed) {
  const size_t size = TensorMemory::find(memory)->bytes().size();
  if (size < needed)
    throw Refusal(RKNN_ERR_PARAM_INVALID, "{} bytes are needed, not {}", needed, size);
}

void release(std::span<rknn_output> outputs) {
  for (rknn_output& output : outputs) {
    if (output.is_prealloc == 0) std::free(std::exchange(output.buf, nullptr));
  }
}

void get_outputs(Context& context, std::span<rknn_output> outputs) {
  // Many programs zero the array and set no index; they mean each output in turn.
  const bool in_turn = std::ranges::count(outputs, 0, &rknn_output::index) == std::ssize(outputs);
  for (uint32_t i = 0; i < outputs.size(); ++i) {
    if (in_turn) outputs[i].index = i;
    try {
      context.get_output(outputs[i]);
    } catch (...) {
      release(outputs.first(i));
      throw;
    }
  }
}

}  // namespace
}  // namespace npuforge::rknnrt

using namespace npuforge::rknnrt;

extern "C" {

int rknn_init(rknn_context* context, void* model, uint32_t size, uint32_t flags,
              rknn_init_extend* extend) {
  return guarded(__func__, [&] {
    rknn_context& handle = required(context, "context");
    handle = Models::publish(std::make_shared<Context>(read_model(model, size, extend), flags));
  });
}

int rknn_dup_context(rknn_context* original, rknn_context* duplicate) {
  return Models::with(__func__, original ? *original : 0, [&](const Context& context) {
    rknn_context& handle = required(duplicate, "the new context");
    handle = Models::publish(std::make_shared<Context>(context));
  });
}

int rknn_destroy(rknn_context context) { return Models::destroy(__func__, context); }

int rknn_set_core_mask(rknn_context context, rknn_core_mask mask) {
  return Models::with(__func__, context, [&](Context& found) { found.set_core_mask(mask); });
}

int rknn_set_batch_core_num(rknn_context context, int cores) {
  return Models::with(__func__, context, [&](Context& found) {
    if (cores < 1 || cores > 3)
      throw Refusal(RKNN_ERR_PARAM_INVALID, "the NPU has 3 cores, not {}", cores);
    found.set_core_mask(cores == 1 ? 0 : (1U << cores) - 1);
  });
}

int rknn_set_input_shape(rknn_context context, rknn_tensor_attr* attr) {
  return rknn_set_input_shapes(context, 1, attr);
}

int rknn_set_input_shapes(rknn_context context, uint32_t count, rknn_tensor_attr attrs[]) {
  return Models::with(__func__, context, [&](const Context& found) {
    for (const rknn_tensor_attr& attr : list_of(attrs, count)) expect_own_shape(found, attr);
  });
}

int rknn_query(rknn_context context, rknn_query_cmd command, void* info, uint32_t size) {
  return Models::with(__func__, context,
                      [&](Context& found) { answer(found, command, info, size); });
}

int rknn_inputs_set(rknn_context context, uint32_t count, rknn_input inputs[]) {
  return Models::with(__func__, context, [&](Context& found) {
    for (const rknn_input& input : list_of(inputs, count)) found.set_input(input);
  });
}

int rknn_run(rknn_context context, rknn_run_extend* extend) {
  return Models::with(__func__, context, [&](Context& found) {
    found.run();
    if (extend) extend->frame_id = found.runs();
  });
}

int rknn_wait(rknn_context context, rknn_run_extend* /*extend*/) {
  // Taking the context's lock waits for a run on another thread.
  return Models::with(__func__, context, [](const Context& /*found*/) {});
}

int rknn_outputs_get(rknn_context context, uint32_t count, rknn_output outputs[],
                     rknn_output_extend* extend) {
  return Models::with(__func__, context, [&](Context& found) {
    get_outputs(found, list_of(outputs, count));
    if (extend) extend->frame_id = found.runs();
  });
}

int rknn_outputs_release(rknn_context context, uint32_t count, rknn_output outputs[]) {
  return Models::with(__func__, context,
                      [&](const Context& /*found*/) { release(list_of(outputs, count)); });
}

rknn_tensor_mem* rknn_create_mem(rknn_context context, uint32_t size) {
  return rknn_create_mem2(context, size, RKNN_FLAG_MEMORY_FLAGS_DEFAULT);
}

rknn_tensor_mem* rknn_create_mem2(rknn_context /*context*/, uint64_t size, uint64_t /*flags*/) {
  return new_memory(__func__, [&] { return TensorMemory::allocate(size); });
}

rknn_tensor_mem* rknn_create_mem_from_fd(rknn_context /*context*/, int32_t fd, void* virt_addr,
                                         uint32_t size, int32_t offset) {
  return new_memory(__func__, [&] {
    return TensorMemory::wrap({virt_addr, 0, fd, offset, size, RKNN_TENSOR_MEMORY_FLAGS_FROM_FD});
  });
}

rknn_tensor_mem* rknn_create_mem_from_phys(rknn_context /*context*/, uint64_t phys_addr,
                                           void* virt_addr, uint32_t size) {
  return new_memory(__func__, [&] {
    return TensorMemory::wrap(
        {virt_addr, phys_addr, -1, 0, size, RKNN_TENSOR_MEMORY_FLAGS_FROM_PHYS});
  });
}

rknn_tensor_mem* rknn_create_mem_from_mb_blk(rknn_context /*context*/, void* /*block*/,
                                             int32_t /*offset*/) {
  report(__func__, "media blocks are not supported; use rknn_create_mem_from_fd", 0);
  return nullptr;
}

int rknn_destroy_mem(rknn_context /*context*/, rknn_tensor_mem* memory) {
  return guarded(__func__, [&] { TensorMemory::destroy(memory); });
}

int rknn_set_io_mem(rknn_context context, rknn_tensor_mem* memory, rknn_tensor_attr* attr) {
  return Models::with(__func__, context, [&](Context& found) {
    found.bind(TensorMemory::find(memory), required(attr, "attr"));
  });
}

int rknn_set_weight_mem(rknn_context context, rknn_tensor_mem* memory) {
  return Models::with(__func__, context, [&](const Context& found) {
    expect_size(memory, memory_sizes(found).total_weight_size);
  });
}

int rknn_set_internal_mem(rknn_context context, rknn_tensor_mem* memory) {
  return Models::with(__func__, context, [&](const Context& found) {
    expect_size(memory, memory_sizes(found).total_internal_size);
  });
}

int rknn_mem_sync(rknn_context /*context*/, rknn_tensor_mem* memory, rknn_mem_sync_mode mode) {
  // Only the processor touches this memory, so there is no cache to keep right.
  return guarded(__func__, [&] {
    TensorMemory::find(memory);
    if (mode < RKNN_MEMORY_SYNC_TO_DEVICE || mode > RKNN_MEMORY_SYNC_BIDIRECTIONAL)
      throw Refusal(RKNN_ERR_PARAM_INVALID, "there is no such mode");
  });
}

int rknn_register_custom_ops(rknn_context context, rknn_custom_op* operators, uint32_t count) {
  return Models::with(__func__, context, [&](Context& found) {
    for (const rknn_custom_op& op : list_of(operators, count)) found.custom_operators().add(op);
  });
}

void rknn_custom_op_get_op_attr(rknn_custom_op_context* context, const char* name,
                                rknn_custom_op_attr* attr) {
  guarded(__func__, [&] {
    required(attr, "attr") =
        CustomOperators::option(required(context, "context"), &required(name, "name"));
  });
}

}  // extern "C"
