#include "npuforge/compare.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "apps/python/bindings.h"

namespace npuforge::python {
namespace {

/// `options` has the fields of CompareOptions, and must outlive the result.
CompareOptions read_options(const nb::dict& options) {
  const nb::handle progress = options["progress"];
  return {.target = nb::cast<std::string>(options["target"]),
          .reference = nb::cast<std::string>(options["reference"]),
          .device = nb::cast<DeviceChoice>(options["device"]),
          .threads = nb::cast<int>(options["threads"]),
          .tolerance = nb::cast<std::optional<double>>(options["tolerance"]),
          .title = nb::cast<Path>(options["title"]),
          .labels = nb::cast<std::vector<std::string>>(options["labels"]),
          .image = {nb::cast<std::vector<float>>(options["mean"]),
                    nb::cast<std::vector<float>>(options["deviation"])},
          .progress =
              [progress](size_t done, size_t total) {
                const nb::gil_scoped_acquire held;
                if (PyErr_CheckSignals() != 0) nb::raise_python_error();
                if (!progress.is_none()) progress(done, total);
              },
          .cores = nb::cast<int32_t>(options["cores"])};
}

Comparison of_arrays(const Model& model, const nb::list& samples, const nb::dict& options) {
  const std::vector<Sample> copies = copy_samples(samples);
  const CompareOptions read = read_options(options);
  return without_gil([&] { return compare(model, copies, read); });
}

Comparison of_files(const Model& model, const std::vector<Path>& paths, const nb::dict& options) {
  const std::vector<std::string> names(paths.begin(), paths.end());
  const CompareOptions read = read_options(options);
  return without_gil([&] { return compare_files(model, names, read); });
}

}  // namespace

std::vector<Sample> copy_samples(const nb::list& samples) {
  std::vector<Sample> copies;
  for (const nb::handle arrays : samples) {
    Sample sample{.name = "sample " + std::to_string(copies.size())};
    for (const Buffer& buffer : buffers_of(nb::cast<nb::list>(arrays), Buffer::kRead))
      sample.inputs.emplace_back(buffer.bytes().begin(), buffer.bytes().end());
    copies.push_back(std::move(sample));
  }
  return copies;
}

void bind_compare(nb::module_& module) {
  nb::class_<Comparison>(module, "Comparison")
      .def_static("of_arrays", of_arrays)
      .def_static("of_files", of_files)
      .def("json", [](const Comparison& self) { return to_json(self); })
      .def(
          "write_html", [](const Comparison& self, const Path& path) { write_html(path, self); },
          Released());
}

}  // namespace npuforge::python
