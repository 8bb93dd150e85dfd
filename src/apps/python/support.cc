#include "apps/python/support.h"

#include <unistd.h>

namespace npuforge::python {

nb::str text(std::string_view bytes) {
  PyObject* decoded = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace");
  if (!decoded) nb::raise_python_error();
  return nb::steal<nb::str>(decoded);
}

nb::dict describe(const TensorInfo& tensor) {
  nb::dict fields;
  fields["name"] = text(tensor.name);
  fields["type"] = text(name_of(tensor.type));
  fields["shape"] = nb::tuple(list_of(tensor.shape, [](int32_t size) { return size; }));
  fields["scale"] = tensor.scale;
  fields["zero_point"] = tensor.zero_point;
  fields["raw"] = tensor.raw;
  return fields;
}

Buffer::Buffer(nb::handle array, Access access) : view_(new Py_buffer{}) {
  if (PyObject_GetBuffer(array.ptr(), view_.get(), access) != 0) nb::raise_python_error();
}

void Buffer::Release::operator()(Py_buffer* view) const {
  PyBuffer_Release(view);
  delete view;
}

std::vector<Buffer> buffers_of(const nb::list& arrays, Buffer::Access access) {
  std::vector<Buffer> buffers;
  buffers.reserve(arrays.size());
  for (const nb::handle array : arrays) buffers.emplace_back(array, access);
  return buffers;
}

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // An exiting interpreter ends the thread by unwinding it, which C++ frames do not survive.
    // Python 3.14 itself waits for the end of the process instead.
    for (;;) pause();
  }
}

}  // namespace npuforge::python
