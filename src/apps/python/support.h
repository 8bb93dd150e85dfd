// What every binding needs: text, the bytes of arrays, and working without the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "npuforge/tensor_info.h"

namespace npuforge::python {

namespace nb = nanobind;

/// Names and messages come from files, and need not be valid UTF-8.
nb::str text(std::string_view bytes);

/// A str, bytes or os.PathLike argument.
using Path = std::filesystem::path;

/// The fields of npuforge.TensorInfo.
nb::dict describe(const TensorInfo& tensor);

template <typename Items, typename Describe>
nb::list list_of(const Items& items, Describe describe_item) {
  nb::list list;
  for (const auto& item : items) list.append(describe_item(item));
  return list;
}

/// The memory of a contiguous array, which cannot be resized or freed while this lives.
class Buffer {
 public:
  enum Access { kRead = PyBUF_SIMPLE, kWrite = PyBUF_WRITABLE };

  Buffer(nb::handle array, Access access);

  std::span<uint8_t> bytes() const {
    return {static_cast<uint8_t*>(view_->buf), static_cast<size_t>(view_->len)};
  }

 private:
  struct Release {
    void operator()(Py_buffer* view) const;
  };
  std::unique_ptr<Py_buffer, Release> view_;
};

std::vector<Buffer> buffers_of(const nb::list& arrays, Buffer::Access access);

/// Lets other Python threads run while this lives. Unlike nanobind's guard, it does not abort the
/// process when the interpreter exits under a daemon thread.
class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* thread_;
};

/// For a binding that touches no Python object.
using Released = nb::call_guard<WithoutGil>;

template <typename Work>
auto without_gil(Work work) {
  const WithoutGil released;
  return work();
}

}  // namespace npuforge::python
