#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "apps/python/bindings.h"
#include "base/file.h"
#include "npuforge/io.h"
#include "npuforge/model.h"
#include "npuforge/nb.h"
#include "npuforge/rknn.h"
#include "npuforge/session.h"

namespace npuforge::python {
namespace {

nb::dict describe_operator(const OperatorInfo& op) {
  nb::dict fields;
  fields["name"] = text(op.name);
  fields["type"] = text(op.type);
  fields["placement"] = op.on_npu ? "npu" : "cpu";
  fields["reason"] = text(op.reason);
  fields["multiply_adds"] = op.multiply_adds;
  fields["jobs"] = op.jobs;
  fields["weight_bytes"] = op.weight_bytes;
  return fields;
}

/// Takes a copy, since people export a model again to the same name while they use it.
template <typename Network>
Network read(const Path& path) {
  return Network::parse(base::map_file(path).view(), path);
}

template <typename Network>
nb::class_<Network> bind_network(nb::module_& module, const char* name) {
  nb::class_<Network> type(module, name);
  type.def("inputs", [](const Network& self) { return list_of(self.inputs(), describe); });
  type.def("outputs", [](const Network& self) { return list_of(self.outputs(), describe); });
  type.def("operators",
           [](const Network& self) { return list_of(self.operators(), describe_operator); });
  return type;
}

Model load_model(const Path& path, const std::map<std::string, std::vector<int32_t>>& shapes,
                 const std::vector<std::vector<int32_t>>& samples) {
  return Model::load(path, {.input_shapes = shapes, .sample_shapes = samples, .copy_files = true});
}

Program load_rknn(const Path& path, uint32_t core_mask) {
  return read<RknnFile>(path).program({.core_mask = core_mask});
}

Program load_nb(const Path& path, const std::string& start_at, const std::string& stop_at) {
  return read<NbFile>(path).program({start_at, stop_at});
}

Program parse(const nb::bytes& bytes, const std::string& name) {
  const Buffer buffer(bytes, Buffer::kRead);
  return without_gil([&] { return Program::parse(buffer.bytes(), name); });
}

nb::bytes serialize(const Program& program) {
  const std::vector<uint8_t> bytes = without_gil([&] { return program.serialize(); });
  return nb::bytes(bytes.data(), bytes.size());
}

nb::bytearray read_input_file(const Program& program, size_t index, const Path& path,
                              const std::vector<float>& mean, const std::vector<float>& deviation) {
  const std::vector<uint8_t> bytes = without_gil([&] {
    return read_input(path, program.inputs().at(index),
                      mean.empty() && deviation.empty()
                          ? ImageOptions{program.image_mean(), program.image_deviation()}
                          : ImageOptions{mean, deviation});
  });
  return nb::bytearray(bytes.data(), bytes.size());
}

void open_session(Session* session, const Program& program, DeviceChoice device, int threads) {
  const WithoutGil released;
  new (session) Session(program, {.device = device, .threads = threads});
}

void run(Session& session, const nb::list& inputs, const nb::list& outputs) {
  const std::vector<Buffer> sources = buffers_of(inputs, Buffer::kRead);
  const std::vector<Buffer> results = buffers_of(outputs, Buffer::kWrite);
  std::vector<std::span<const uint8_t>> from(sources.size());
  std::vector<std::span<uint8_t>> to(results.size());
  for (size_t i = 0; i < from.size(); ++i) from[i] = sources[i].bytes();
  for (size_t i = 0; i < to.size(); ++i) to[i] = results[i].bytes();
  const WithoutGil released;
  session.run_on(from, to);
}

}  // namespace

void bind_programs(nb::module_& module) {
  bind_network<Program>(module, "Program")
      .def_static("load", read<Program>, Released())
      .def_static("is_compiled", [](const Path& path) { return Program::is_compiled(path); })
      .def_static("is_rknn", [](const Path& path) { return RknnFile::is_rknn(path); })
      .def_static("load_rknn", load_rknn, Released())
      .def_static("is_nb", [](const Path& path) { return NbFile::is_nb(path); })
      .def_static("load_nb", load_nb, Released())
      .def_static("parse", parse)
      .def("serialize", serialize)
      .def(
          "save", [](const Program& self, const Path& path) { self.save(path); }, Released())
      .def("target", &Program::target)
      .def("npu_mac_share", &Program::npu_mac_share)
      .def("disassemble", [](const Program& self) { return text(self.disassemble()); })
      .def("read_input", read_input_file);

  bind_network<Model>(module, "Model")
      .def_static("load", load_model, Released())
      .def(
          "compile",
          [](const Model& self, const std::string& target, int32_t cores,
             const std::vector<float>& mean, const std::vector<float>& deviation) {
            return self.compile({.target = target,
                                 .image_mean = mean,
                                 .image_deviation = deviation,
                                 .cores = cores});
          },
          Released());

  nb::enum_<DeviceChoice>(module, "Device")
      .value("auto", DeviceChoice::kAuto)
      .value("sim", DeviceChoice::kSimulator)
      .value("board", DeviceChoice::kBoard);

  nb::class_<Session>(module, "Session")
      .def("__init__", open_session)
      .def("device", [](const Session& self) { return text(self.device()); })
      .def("threads", &Session::threads)
      .def("run", run);

  module.def("sample_shape", [](const Path& path) {
    const std::string name = path;
    return sample_shapes({&name, 1}).front();
  });
  module.def("targets", targets);
  module.def("read_labels", [](const Path& path) { return list_of(read_labels(path), text); });
}

}  // namespace npuforge::python
