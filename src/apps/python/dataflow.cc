// XDNA's builder and runner. Types cross by their NumPy names.
#include "npuforge/dataflow.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "apps/python/bindings.h"
#include "base/download.h"
#include "base/error.h"
#include "base/file.h"
#include "base/file_names.h"
#include "formats/image/image.h"
#include "npuforge/app_builder.h"
#include "npuforge/kernel_files.h"
#include "numeric/element_type.h"
#include "numeric/scalar.h"

namespace npuforge::python {
namespace {

ElementType type_named(const std::string& name) {
  const std::optional<ElementType> type = numeric::element_type_named(name);
  if (!type) base::reject("an application has no type {}", base::printable(name));
  return *type;
}

std::vector<std::span<uint8_t>> spans_of(const std::vector<Buffer>& buffers) {
  std::vector<std::span<uint8_t>> spans(buffers.size());
  std::ranges::transform(buffers, spans.begin(), &Buffer::bytes);
  return spans;
}

/// `function` gets a bytearray for each buffer, and the words. They are copies, since Python may
/// keep them longer than the tile's memory lasts.
void call_python(const nb::callable& function, const KernelCall& call) {
  const nb::gil_scoped_acquire gil;
  const nb::list copies = list_of(call.buffers, [](std::span<uint8_t> buffer) {
    return nb::bytearray(buffer.data(), buffer.size());
  });
  const std::vector<Buffer> results = buffers_of(copies, Buffer::kRead);
  function(copies, list_of(call.words, [](uint32_t word) { return word; }));
  for (size_t index = 0; index < results.size(); ++index)
    std::ranges::copy(results[index].bytes(), call.buffers[index].begin());
}

HostKernel python_kernel(std::string name, std::vector<KernelPort> buffers,
                         std::vector<KernelPort> parameters, const nb::callable& function) {
  // The simulator copies and drops kernels without the GIL.
  const std::shared_ptr<const nb::callable> held(new nb::callable(function), [](auto* last) {
    const nb::gil_scoped_acquire gil;
    delete last;
  });
  return {std::move(name), std::move(buffers), std::move(parameters), [held] {
            return KernelFunction([held](const KernelCall& call) { call_python(*held, call); });
          }};
}

/// A kernel with its state, called directly.
struct Instance {
  KernelFunction function;

  void call(const nb::list& arrays, const std::vector<uint32_t>& words) const {
    const std::vector<Buffer> buffers = buffers_of(arrays, Buffer::kWrite);
    function({spans_of(buffers), words});
  }
};

void bind_kernels(nb::module_& module) {
  nb::class_<ArraySpec>(module, "ArraySpec")
      .def("__init__",
           [](ArraySpec* self, const std::string& type, std::vector<int64_t> shape) {
             new (self) ArraySpec{type_named(type), std::move(shape)};
           })
      .def("type", [](const ArraySpec& self) { return text(name_of(self.type)); })
      .def_ro("shape", &ArraySpec::shape);

  nb::class_<KernelPort>(module, "KernelPort")
      .def("__init__",
           [](KernelPort* self, std::string name, const std::string& type) {
             new (self) KernelPort{std::move(name), type_named(type)};
           })
      .def_ro("name", &KernelPort::name)
      .def("type", [](const KernelPort& self) { return text(name_of(self.type)); })
      .def("encode", [](const KernelPort& self, double value) {
        return numeric::Scalar::of(self.type, value).word();
      });

  nb::class_<Instance>(module, "KernelInstance").def("call", &Instance::call);

  nb::class_<HostKernel>(module, "HostKernel")
      .def_static("of_function", python_kernel)
      .def_static("library",
                  [] { return list_of(library_kernels(), [](HostKernel k) { return k; }); })
      .def_static("load", [](const Path& path) { return load_kernel(path); })
      .def_static("trust", [](const Path& path) { trust_kernel(path); })
      .def_static("trusted_beside", [](const Path& path) { return trusted_kernels_beside(path); })
      .def_ro("name", &HostKernel::name)
      .def_ro("buffers", &HostKernel::buffers, nb::rv_policy::copy)
      .def_ro("parameters", &HostKernel::parameters, nb::rv_policy::copy)
      .def("instantiate", [](const HostKernel& self) { return Instance{self.instantiate()}; })
      .def("default_outputs", [](const HostKernel& self, const std::vector<ArraySpec>& inputs) {
        return default_outputs(self, inputs);
      });
}

AppNode add_kernel(AppBuilder& builder, const HostKernel& kernel, const std::string& name,
                   const std::optional<std::string>& bound_as, std::vector<ArraySpec> outputs,
                   std::optional<int> row) {
  const KernelOptions options{std::move(outputs), row, name, bound_as.value_or("")};
  return bound_as ? builder.kernel(kernel, options) : builder.kernel(kernel.name, options);
}

/// `objects` has the bytes of each function's shared object.
void build_application(const AppBuilder& builder, const Path& folder, const nb::dict& objects) {
  std::map<std::string, std::span<const uint8_t>> contents;
  for (const auto& [function, object] : objects) {
    const auto bytes = nb::cast<nb::bytes>(object);
    contents[nb::cast<std::string>(function)] = {static_cast<const uint8_t*>(bytes.data()),
                                                 bytes.size()};
  }
  builder.build(folder, contents);
}

void bind_builder(nb::module_& module) {
  nb::class_<AppArray>(module, "AppArray")
      .def("spec", &AppArray::spec, nb::rv_policy::copy)
      .def("reshape", &AppArray::reshape)
      .def("strided", &AppArray::strided)
      .def("write", &AppArray::write);

  nb::class_<AppNode>(module, "AppNode").def("call", &AppNode::call);

  nb::class_<AppBuilder>(module, "AppBuilder")
      .def(nb::init<std::string>())
      .def("buffer", &AppBuilder::buffer)
      .def("kernel", add_kernel, nb::arg("kernel"), nb::arg("name"), nb::arg("bound_as").none(),
           nb::arg("outputs"), nb::arg("row").none())
      .def("pass_through", &AppBuilder::pass_through)
      .def("split", &AppBuilder::split)
      .def("concat", &AppBuilder::concat)
      .def("build", build_application)
      .def("own_kernels", &AppBuilder::own_kernels)
      .def("metadata", &AppBuilder::metadata)
      .def("drawing", &AppBuilder::drawing);

  module.def("beside", [](const Path& path, const std::string& extension) {
    return Path(base::beside(path, extension));
  });
  module.def("write_file", [](const Path& path, const nb::bytes& contents) {
    base::write_file(path, {Buffer(contents, Buffer::kRead).bytes()});
  });
}

void open_runner(AppRunner* runner, const Path& xclbin, DeviceChoice device, const Path& sequence,
                 const Path& metadata, const Path& binding, std::vector<HostKernel> kernels) {
  const WithoutGil released;
  new (runner) AppRunner(xclbin, {device, sequence, metadata, binding, std::move(kernels)});
}

nb::tuple describe_parameter(const AppParameter& parameter) {
  return nb::make_tuple(text(parameter.kernel), text(parameter.name),
                        text(name_of(parameter.type)));
}

nb::dict describe_argument(const AppArgument& argument) { return describe(argument.tensor); }

void bind_runner(nb::module_& module) {
  using Name = const std::string&;
  nb::class_<AppBuffer>(module, "AppBuffer")
      .def("address",
           [](const AppBuffer& self) { return reinterpret_cast<uintptr_t>(self.bytes().data()); })
      .def("size", [](const AppBuffer& self) { return self.bytes().size(); })
      .def("sync_to_npu", &AppBuffer::sync_to_npu)
      .def("sync_from_npu", &AppBuffer::sync_from_npu);

  nb::class_<AppRunner>(module, "AppRunner")
      .def("__init__", open_runner)
      .def("name", [](const AppRunner& self) { return text(self.name()); })
      .def("device", [](const AppRunner& self) { return text(self.device()); })
      .def("notice", [](const AppRunner& self) { return text(self.notice()); })
      .def("metadata", [](const AppRunner& self) { return text(self.metadata()); })
      .def("parameters_lag", &AppRunner::parameters_lag)
      .def("parameters",
           [](const AppRunner& self) { return list_of(self.parameters(), describe_parameter); })
      .def("arguments",
           [](const AppRunner& self) { return list_of(self.arguments(), describe_argument); })
      .def("sequence",
           [](const AppRunner& self) {
             return list_of(self.sequence(), [](uint32_t word) { return word; });
           })
      .def("get", [](const AppRunner& self, Name name) { return self.get(name); })
      .def("word", [](const AppRunner& self, Name name) { return self.word(name); })
      .def("set", [](AppRunner& self, Name name, double value) { self.set(name, value); })
      .def("set_word", [](AppRunner& self, Name name, uint32_t word) { self.set_word(name, word); })
      .def("set_type",
           [](AppRunner& self, Name name, Name type) {
             self.set_type(name, base::within(name, [&] { return type_named(type); }));
           })
      .def("allocate", &AppRunner::allocate)
      .def("call", &AppRunner::call, Released());
}

nb::bytearray read_image(const Path& path, int rows, int columns, int channels) {
  const base::SharedBytes file = base::map_file(path);
  const image::Image picture = base::within(path.string(), [&] {
    base::refuse_failed_download(file.view());
    if (!image::is_image(file.view())) base::reject("this is not a PNG, JPEG or BMP image");
    return image::resize(image::decode(file.view(), channels), rows, columns);
  });
  return nb::bytearray(picture.pixels.data(), picture.pixels.size());
}

void write_image(const Path& path, image::Format format, const nb::bytes& pixels, int rows,
                 int columns, int channels) {
  const Buffer buffer(pixels, Buffer::kRead);
  const image::Image picture{
      rows, columns, channels, {buffer.bytes().begin(), buffer.bytes().end()}};
  base::write_file(path, {image::encode(picture, format)});
}

void bind_images(nb::module_& module) {
  nb::enum_<image::Format>(module, "ImageFormat")
      .value("png", image::Format::kPng)
      .value("jpg", image::Format::kJpeg)
      .value("bmp", image::Format::kBmp);
  module.def("read_image", read_image);
  module.def("write_image", write_image);
}

}  // namespace

void bind_dataflow(nb::module_& module) {
  bind_kernels(module);
  bind_builder(module);
  bind_runner(module);
  bind_images(module);
}

}  // namespace npuforge::python
