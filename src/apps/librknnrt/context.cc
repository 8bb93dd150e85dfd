#include "apps/librknnrt/context.h"

#include <cstdlib>

#include "apps/librknnrt/attributes.h"
#include "apps/librknnrt/core_assignment.h"
#include "apps/librknnrt/environment.h"
#include "apps/librknnrt/refusal.h"
#include "targets/rockchip/hw/job.h"

namespace npuforge::rknnrt {
namespace {

const ModelPort& port_at(const std::vector<ModelPort>& ports, uint32_t index, int code) {
  if (index >= ports.size())
    throw Refusal(code, "there is no tensor of index {}: the model has {}", index, ports.size());
  return ports[index];
}

void expect_room(const ModelPort& port, size_t given, size_t needed, int code) {
  if (given < needed)
    throw Refusal(code, "'{}' needs {} bytes in this type and form, but has {}", port.tensor.name,
                  needed, given);
}

/// What an input is like when it is passed through: as in the native query, rows padded if there is
/// room.
Form native_form(const ModelPort& port, size_t size) {
  const rknn_tensor_attr attr = describe_input(port, 0, View::kNative);
  return {port.tensor.type, attr.fmt, size >= attr.size_with_stride ? attr.w_stride : 0, 0, true};
}

std::shared_ptr<TensorMemory> still_alive(const std::weak_ptr<TensorMemory>& bound, int code) {
  std::shared_ptr<TensorMemory> memory = bound.lock();
  if (!memory) throw Refusal(code, "memory that is bound to a tensor has been destroyed");
  return memory;
}

}  // namespace

Context::Context(LoadedModel model, uint32_t flags)
    : model_(std::move(model)), program_(model_.program(RKNN_NPU_CORE_AUTO)) {
  if ((flags & (RKNN_FLAG_FENCE_IN_OUTSIDE | RKNN_FLAG_FENCE_OUT_OUTSIDE)) != 0)
    throw Refusal(RKNN_ERR_PARAM_INVALID, "fences are not supported");
  if ((flags & RKNN_FLAG_COLLECT_MODEL_INFO_ONLY) == 0) session_ = open_session(program_, nullptr);
}

Context::Context(const Context& original)
    : model_(original.model_),
      program_(original.program_),
      custom_operators_(original.custom_operators_),
      core_mask_(original.core_mask_) {
  if (original.session_) session_ = open_session(program_, &*original.session_);
}

Session Context::open_session(const Program& program, const Session* sibling) {
  const bool needs_npu = program.target() == rockchip::kTarget;
  SessionOptions options{.device = needs_npu ? device_from_environment() : DeviceChoice::kAuto,
                         .share_with = sibling};
  if (options.device == DeviceChoice::kBoard) options.threads = 1;
  // Operators are registered after rknn_init, so they are looked up when they run.
  for (const std::string& type : model_.operator_types) {
    options.custom_operators[type] = [this](const CustomCall& call) {
      custom_operators_.run(call);
    };
  }
  try {
    return Session(program, options);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::kBadInput)
      throw Refusal(RKNN_ERR_MODEL_INVALID, "{}", error.what());
    refuse_device(error, options.device);
  }
}

Session& Context::session() {
  if (!session_)
    throw Refusal(RKNN_ERR_CTX_INVALID,
                  "this context was made only to collect the model's information");
  return *session_;
}

void Context::set_core_mask(uint32_t mask) {
  mask = checked_core_mask(mask);
  if (mask == core_mask_) return;
  Program program = model_.program(mask);
  Session next = open_session(program, &session());
  for (size_t i = 0; i < inputs_.size(); ++i) next.set_input(i, session().input(i));
  session_ = std::move(next);
  program_ = std::move(program);
  core_mask_ = mask;
  has_outputs_ = false;
}

void Context::set_input(const rknn_input& input) {
  const ModelPort& port = port_at(model_.inputs, input.index, RKNN_ERR_INPUT_INVALID);
  const Form form = input.pass_through != 0
                        ? native_form(port, input.size)
                        : Form{element_type(input.type, RKNN_ERR_INPUT_INVALID), input.fmt};
  expect_room(port, input.buf ? input.size : 0, Arrangement(port, true, form).bytes,
              RKNN_ERR_INPUT_INVALID);
  const base::ByteSpan destination = session().input(input.index);
  Port<InputConverter>& state = inputs_[input.index];
  state.is_bound = false;
  if (!state.converter || state.converter->form() != form) state.converter.emplace(port, form);
  state.converter->convert(static_cast<const uint8_t*>(input.buf), destination);
}

void Context::bind(const std::shared_ptr<TensorMemory>& memory, const rknn_tensor_attr& attr) {
  const auto is_named = [&](const std::vector<ModelPort>& ports) {
    return attr.index < ports.size() &&
           ports[attr.index].tensor.name.substr(0, RKNN_MAX_NAME_LEN - 1) ==
               std::string_view(attr.name, strnlen(attr.name, RKNN_MAX_NAME_LEN));
  };
  const bool is_input = is_named(model_.inputs);
  if (!is_input && !is_named(model_.outputs)) {
    throw Refusal(RKNN_ERR_PARAM_INVALID,
                  "no input or output has this index and name; take attr from rknn_query");
  }
  const ModelPort& port = (is_input ? model_.inputs : model_.outputs)[attr.index];
  Form form{element_type(attr.type, RKNN_ERR_PARAM_INVALID), attr.fmt, attr.w_stride,
            attr.h_stride};
  // uint8 means pixels, even to a model of that type.
  form.normalized =
      form.type == port.tensor.type && port.tensor.scale != 0 && form.type != ElementType::kUint8;
  if (is_input && attr.pass_through != 0) form = native_form(port, memory->bytes().size());
  expect_room(port, memory->bytes().size(), Arrangement(port, is_input, form).bytes,
              RKNN_ERR_PARAM_INVALID);

  const auto attach = [&](auto& state) {
    state.converter.emplace(port, form);
    state.memory = memory;
    state.is_bound = true;
  };
  is_input ? attach(inputs_[attr.index]) : attach(outputs_[attr.index]);
}

void Context::run() {
  const auto start = std::chrono::steady_clock::now();
  Session& running = session();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    auto& [converter, memory, is_bound] = inputs_[i];
    if (!converter) throw Refusal(RKNN_ERR_INPUT_INVALID, "input {} has not been set", i);
    if (is_bound)
      converter->convert(still_alive(memory, RKNN_ERR_INPUT_INVALID)->bytes().data(),
                         running.input(i));
  }
  running.run();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    auto& [converter, memory, is_bound] = outputs_[i];
    if (is_bound)
      converter->convert(running.output(i),
                         still_alive(memory, RKNN_ERR_OUTPUT_INVALID)->bytes().data());
  }
  ++runs_;
  has_outputs_ = true;
  last_duration_ = std::chrono::duration_cast<std::chrono::microseconds>(
      std::chrono::steady_clock::now() - start);
}

void Context::get_output(rknn_output& output) {
  const ModelPort& port = port_at(model_.outputs, output.index, RKNN_ERR_OUTPUT_INVALID);
  if (!has_outputs_) throw Refusal(RKNN_ERR_OUTPUT_INVALID, "there is no output before rknn_run");
  OutputConverter converter(port,
                            {output.want_float != 0 ? ElementType::kFloat32 : port.tensor.type});
  if (output.is_prealloc != 0) {
    expect_room(port, output.buf ? output.size : 0, converter.bytes(), RKNN_ERR_OUTPUT_INVALID);
  } else {
    output.size = converter.bytes();
    output.buf = std::malloc(output.size);
    if (!output.buf) throw std::bad_alloc();
  }
  converter.convert(session().output(output.index), static_cast<uint8_t*>(output.buf));
}

}  // namespace npuforge::rknnrt
