// RKNNLite stands on the context of librknnrt.so, as the original stands on Rockchip's library.
#include "apps/librknnrt/attributes.h"
#include "apps/librknnrt/context.h"
#include "apps/python/bindings.h"
#include "base/file.h"

namespace npuforge::python {
namespace {

using rknnrt::Context;
using rknnrt::LoadedModel;

/// A copy, since a download may write a new model over the file.
LoadedModel read_file(const Path& path) { return {base::map_file(path).view(), path}; }

nb::dict describe_port(const rknnrt::ModelPort& port) { return describe(port.tensor); }

void set_input(Context& context, uint32_t index, nb::handle array, uint32_t type,
               bool channels_first, bool pass_through) {
  const Buffer buffer(array, Buffer::kRead);
  const WithoutGil released;
  context.set_input({.index = index,
                     .buf = buffer.bytes().data(),
                     .size = static_cast<uint32_t>(buffer.bytes().size()),
                     .pass_through = pass_through,
                     .type = static_cast<rknn_tensor_type>(type),
                     .fmt = channels_first ? RKNN_TENSOR_NCHW : RKNN_TENSOR_NHWC});
}

void get_output(Context& context, uint32_t index, nb::handle floats) {
  const Buffer buffer(floats, Buffer::kWrite);
  rknn_output output{.want_float = 1,
                     .is_prealloc = 1,
                     .index = index,
                     .buf = buffer.bytes().data(),
                     .size = static_cast<uint32_t>(buffer.bytes().size())};
  const WithoutGil released;
  context.get_output(output);
}

/// NumPy's names, by rknn_tensor_type.
nb::list input_types() {
  nb::list names;
  for (int type = 0; type <= RKNN_TENSOR_BOOL; ++type) {
    names.append(
        text(name_of(rknnrt::element_type(static_cast<rknn_tensor_type>(type), RKNN_ERR_FAIL))));
  }
  return names;
}

}  // namespace

void bind_rknn(nb::module_& module) {
  nb::class_<LoadedModel>(module, "RknnFile")
      .def_static("read", read_file, Released())
      .def("inputs", [](const LoadedModel& self) { return list_of(self.inputs, describe_port); })
      .def("outputs", [](const LoadedModel& self) { return list_of(self.outputs, describe_port); });

  nb::class_<Context>(module, "RknnContext")
      .def(nb::init<LoadedModel, uint32_t>(), Released())
      .def_static("input_types", input_types)
      .def("set_core_mask", &Context::set_core_mask, Released())
      .def("set_input", set_input)
      .def("run", &Context::run, Released())
      .def("get_output", get_output)
      .def("runs", &Context::runs)
      .def("device", [](const Context& self) { return text(self.device()); });
}

}  // namespace npuforge::python
