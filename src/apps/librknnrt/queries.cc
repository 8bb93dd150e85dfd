#include "apps/librknnrt/queries.h"

#include "apps/librknnrt/attributes.h"
#include "apps/librknnrt/refusal.h"

namespace npuforge::rknnrt {
namespace {

/// The caller's structure.
struct Reply {
  void* info;
  uint32_t size;

  template <typename T>
  T& as() const {
    if (size < sizeof(T))
      throw Refusal(RKNN_ERR_PARAM_INVALID, "this query needs {} bytes, not {}", sizeof(T), size);
    return required(static_cast<T*>(info), "info");
  }

  void describe(const std::vector<ModelPort>& ports, decltype(describe_input)* describe_port,
                View view) const {
    auto& attr = as<rknn_tensor_attr>();
    if (attr.index >= ports.size())
      throw Refusal(RKNN_ERR_PARAM_INVALID, "there is no tensor of index {}: the model has {}",
                    attr.index, ports.size());
    attr = describe_port(ports[attr.index], attr.index, view);
  }
};

/// Tasks are not timed one by one.
std::string profile(const Context& context) {
  std::string text;
  for (const OperatorInfo& op : context.program().operators()) {
    text += fmt::format("{:<18} {} {:>5} tasks {:>12} multiply-adds  {}\n", op.type,
                        op.on_npu ? "NPU" : "CPU", op.jobs, op.multiply_adds, op.name);
  }
  return text + fmt::format("The last run took {} us ({}).\n", context.last_duration().count(),
                            context.device());
}

}  // namespace

rknn_mem_size memory_sizes(const Context& context) {
  uint64_t total = 0;
  for (const BufferInfo& buffer : context.program().buffers()) {
    if (buffer.kind == BufferInfo::Kind::kDevice) total += buffer.bytes;
  }
  const uint64_t arena = context.model().arena_bytes;
  return {static_cast<uint32_t>(total - arena), static_cast<uint32_t>(arena), total};
}

void answer(Context& context, rknn_query_cmd command, void* info, uint32_t size) {
  const Reply reply{info, size};
  const LoadedModel& model = context.model();
  switch (command) {
    case RKNN_QUERY_IN_OUT_NUM:
      reply.as<rknn_input_output_num>() = {static_cast<uint32_t>(model.inputs.size()),
                                           static_cast<uint32_t>(model.outputs.size())};
      return;
    case RKNN_QUERY_INPUT_ATTR:
    case RKNN_QUERY_CURRENT_INPUT_ATTR:
    case RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR:
      return reply.describe(model.inputs, describe_input, View::kUsual);
    case RKNN_QUERY_NATIVE_INPUT_ATTR:
    case RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR:
      return reply.describe(model.inputs, describe_input, View::kNative);
    case RKNN_QUERY_OUTPUT_ATTR:
    case RKNN_QUERY_CURRENT_OUTPUT_ATTR:
      return reply.describe(model.outputs, describe_output, View::kUsual);
    case RKNN_QUERY_NATIVE_OUTPUT_ATTR:
    case RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR:
      return reply.describe(model.outputs, describe_output, View::kNative);
    case RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR:
      return reply.describe(model.outputs, describe_output, View::kNhwc);
    case RKNN_QUERY_PERF_DETAIL:
      context.profile = profile(context);
      reply.as<rknn_perf_detail>() = {context.profile.data(), context.profile.size()};
      return;
    case RKNN_QUERY_PERF_RUN:
      reply.as<rknn_perf_run>() = {context.last_duration().count()};
      return;
    case RKNN_QUERY_SDK_VERSION:
      // Callers parse the leading number, which is the interface that we follow.
      copy_text("2.3.2 (npuforge " NPUFORGE_VERSION ")", reply.as<rknn_sdk_version>().api_version);
      copy_text(fmt::format("0.9.8 ({})", context.device()),
                reply.as<rknn_sdk_version>().drv_version);
      return;
    case RKNN_QUERY_MEM_SIZE:
      reply.as<rknn_mem_size>() = memory_sizes(context);
      return;
    case RKNN_QUERY_CUSTOM_STRING:
      return copy_text(model.custom_string, reply.as<rknn_custom_string>().string);
    case RKNN_QUERY_INPUT_DYNAMIC_RANGE:
      throw Refusal(RKNN_ERR_MODEL_INVALID, "the model has static shapes");
    default:
      throw Refusal(RKNN_ERR_PARAM_INVALID, "the query {} is not supported",
                    static_cast<int>(command));
  }
}

}  // namespace npuforge::rknnrt
