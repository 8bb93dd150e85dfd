#include "npuforge/tosa.h"

#include "apps/python/bindings.h"

namespace npuforge::python {
namespace {

void open_graph(TosaGraph* graph, nb::handle bytes, TosaOptions::Mode mode, bool level_8k,
                bool keep_intermediates, int threads, int32_t max_loop_iterations) {
  const Buffer buffer(bytes, Buffer::kRead);
  const WithoutGil released;
  new (graph) TosaGraph(
      TosaGraph::from_bytes(buffer.bytes(), {.mode = mode,
                                             .level_8k = level_8k,
                                             .keep_intermediates = keep_intermediates,
                                             .threads = threads,
                                             .max_loop_iterations = max_loop_iterations}));
}

void set_input(TosaGraph& graph, size_t index, nb::handle array) {
  graph.set_input(index, Buffer(array, Buffer::kRead).bytes());
}

nb::tuple copy_value(const TosaGraph::Value& value) {
  return nb::make_tuple(describe(value.tensor),
                        nb::bytearray(value.bytes.data(), value.bytes.size()));
}

}  // namespace

void bind_tosa(nb::module_& module) {
  nb::enum_<TosaOptions::Mode>(module, "TosaMode")
      .value("normal", TosaOptions::Mode::kNormal)
      .value("precise", TosaOptions::Mode::kPrecise)
      .value("bounds", TosaOptions::Mode::kBounds);
  module.attr("max_loop_iterations") = TosaOptions().max_loop_iterations;

  nb::class_<TosaGraph>(module, "TosaGraph")
      .def("__init__", open_graph)
      .def("status", [](const TosaGraph& self) { return static_cast<int>(self.status()); })
      .def("reason", [](const TosaGraph& self) { return text(self.reason()); })
      .def("listing", [](const TosaGraph& self) { return text(self.listing()); })
      .def("inputs", [](const TosaGraph& self) { return list_of(self.inputs(), describe); })
      .def("set_input", set_input)
      .def(
          "run", [](TosaGraph& self) { self.run(); }, Released())
      .def("outputs", [](const TosaGraph& self) { return list_of(self.outputs(), copy_value); })
      .def("intermediates",
           [](const TosaGraph& self) { return list_of(self.intermediates(), copy_value); });
}

}  // namespace npuforge::python
