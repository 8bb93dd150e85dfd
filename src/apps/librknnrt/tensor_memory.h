// What stands behind a rknn_tensor_mem: ordinary memory, which each run copies to or from the
// NPU's.
#pragma once

#include <memory>

#include "apps/librknnrt/refusal.h"
#include "base/bytes.h"
#include "rknn_api.h"

namespace npuforge::rknnrt {

class TensorMemory {
 public:
  /// These register the memory, and return the structure that the caller knows it by.
  static rknn_tensor_mem* allocate(uint64_t size);
  /// Maps its `fd` if it has no `virt_addr`.
  static rknn_tensor_mem* wrap(rknn_tensor_mem description);

  /// A Refusal for a pointer that is not registered.
  static std::shared_ptr<TensorMemory> find(const rknn_tensor_mem* handle);
  static Refusal unknown_handle();
  /// Contexts that have it bound must refuse to run until it is replaced.
  static void destroy(const rknn_tensor_mem* handle);

  explicit TensorMemory(rknn_tensor_mem description) : description_(description) {}
  TensorMemory(const TensorMemory&) = delete;
  TensorMemory& operator=(const TensorMemory&) = delete;
  ~TensorMemory();

  base::ByteSpan bytes() const { return bytes_; }

 private:
  void map();
  static rknn_tensor_mem* publish(std::shared_ptr<TensorMemory> memory);

  rknn_tensor_mem description_;  ///< the caller may write to it, so nothing is read back
  base::ByteSpan bytes_;
  base::ByteSpan mapping_;
  int owned_file_ = -1;
};

}  // namespace npuforge::rknnrt
