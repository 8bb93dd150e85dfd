// The parts of npuforge._native. What users see is the typed package in python/npuforge.
#pragma once

#include "apps/python/support.h"

namespace npuforge {
struct Sample;
}

namespace npuforge::python {

/// Each of `samples` is a list with a buffer for each input.
std::vector<Sample> copy_samples(const nb::list& samples);

void bind_programs(nb::module_& module);
void bind_calibrate(nb::module_& module);
void bind_compare(nb::module_& module);
void bind_dataflow(nb::module_& module);
void bind_rknn(nb::module_& module);
void bind_tosa(nb::module_& module);

}  // namespace npuforge::python
