// The parts of npuforge._native. What users see is the typed package in python/npuforge.
#pragma once

#include "apps/python/support.h"

namespace npuforge::python {

void bind_programs(nb::module_& module);
void bind_compare(nb::module_& module);
void bind_dataflow(nb::module_& module);
void bind_rknn(nb::module_& module);
void bind_tosa(nb::module_& module);

}  // namespace npuforge::python
