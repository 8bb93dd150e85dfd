#include "apps/python/bindings.h"
#include "npuforge/error.h"

namespace npuforge::python {
namespace {

void translate(const std::exception_ptr& exception, void* /*unused*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const char* name = error.kind() == Error::Kind::kBadInput ? "InputError" : "Error";
    const nb::object type = nb::module_::import_("npuforge._errors").attr(name);
    PyErr_SetObject(type.ptr(), text(error.what()).ptr());
  }
}

}  // namespace
}  // namespace npuforge::python

NB_MODULE(_native, module) {
  using namespace npuforge::python;
  // Objects that a daemon thread or a traceback holds at exit are no leak of ours.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = NPUFORGE_VERSION;
  bind_programs(module);
  bind_calibrate(module);
  bind_compare(module);
  bind_dataflow(module);
  bind_rknn(module);
  bind_tosa(module);
}
