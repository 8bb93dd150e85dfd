#include "npuforge/calibrate.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "apps/python/bindings.h"

namespace npuforge::python {
namespace {

/// `options` has the fields of CalibrationOptions, and must outlive the result.
CalibrationOptions read_options(const nb::dict& options) {
  const nb::handle progress = options["progress"];
  return {.min_cosine = nb::cast<double>(options["min_cosine"]),
          .per_channel = nb::cast<bool>(options["per_channel"]),
          .threads = nb::cast<int>(options["threads"]),
          .image = {nb::cast<std::vector<float>>(options["mean"]),
                    nb::cast<std::vector<float>>(options["deviation"])},
          .progress =
              [progress](std::string_view stage, size_t done, size_t total) {
                const nb::gil_scoped_acquire held;
                if (PyErr_CheckSignals() != 0) nb::raise_python_error();
                if (!progress.is_none()) progress(text(stage), done, total);
              },
          .target = nb::cast<std::string>(options["target"]),
          .equalize = nb::cast<bool>(options["equalize"])};
}

Calibration of_arrays(const Model& model, const nb::list& samples, const nb::dict& options) {
  const std::vector<Sample> copies = copy_samples(samples);
  const CalibrationOptions read = read_options(options);
  return without_gil([&] { return calibrate(model, copies, read); });
}

Calibration of_folder(const Model& model, const Path& folder, const nb::dict& options) {
  const CalibrationOptions read = read_options(options);
  return without_gil([&] { return calibrate_folder(model, folder, read); });
}

}  // namespace

void bind_calibrate(nb::module_& module) {
  nb::class_<Calibration>(module, "Calibration")
      .def_static("of_arrays", of_arrays)
      .def_static("of_folder", of_folder)
      .def("model", [](const Calibration& self) { return self.model; })
      .def("json", [](const Calibration& self) { return to_json(self); });
}

}  // namespace npuforge::python
