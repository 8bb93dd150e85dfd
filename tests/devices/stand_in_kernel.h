#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "runtime/system_calls.h"

namespace npuforge::test {

/// Linux with one DRM node, as a driver sees it. A subclass adds that driver's own ioctls. A call
/// that breaks the interface fails the test, and so does anything left open when this is destroyed.
/// Threads may call it, and take turns.
class StandInKernel : public runtime::SystemCalls {
 public:
  static constexpr uint32_t kGemClose = 0x40086409;

  /// `free_request` is the ioctl that frees a buffer. Its argument starts with the handle.
  StandInKernel(std::string node, std::string driver, uint32_t free_request = kGemClose);
  ~StandInKernel() override;

  /// Paths with their content: what `list` and `read_text` see.
  std::map<std::string, std::string> files;
  /// The errno of every `open`, or 0.
  int open_error = 0;
  /// What `ulimit -l` allows, in bytes.
  size_t lockable_bytes = SIZE_MAX;
  /// Interrupts every other ioctl, as a busy signal handler would.
  bool interrupts = false;

  /// What `fail_calls` has done so far.
  struct Failures {
    int lookups = 0;  ///< of `list` and `read_text`, which then find nothing
    int vital = 0;    ///< of calls on the node that a driver cannot do without
  };

  /// All but `close` and `unmap`, which cannot fail.
  int calls() const { return calls_; }
  /// Makes the call of the number `first`, counted from 0, fail. If the failure `lasts`, so does
  /// every later call on the node, until `recover`.
  void fail_calls(int first, int error, bool lasts) { outage_ = {first, error, lasts}; }
  void recover() { outage_ = {}; }
  Failures failures() const { return failures_; }

  const std::string& node() const { return node_; }
  /// Fails the test if a file, a buffer or a mapping is left.
  void expect_idle() const;

  std::vector<std::string> list(const std::string& folder) override;
  std::optional<std::string> read_text(const std::string& path) override;
  int open(const std::string& path) override;
  void close(int file) override;
  int ioctl(int file, uint32_t request, void* argument) override;
  int map(int file, uint64_t offset, size_t size, uint8_t*& out_address) override;
  /// The address is not really aligned, but `is_aligned` tells that it was asked for.
  int map_aligned(int file, uint64_t offset, size_t size, uint8_t*& out_address) override;
  void unmap(uint8_t* address, size_t size) override;

 protected:
  /// The processor and the device each have their own copy, as caches make it seem, so a missing
  /// synchronisation gives wrong bytes.
  struct Object {
    explicit Object(size_t size) : pages{base::PageBuffer(size), base::PageBuffer(size)} {}

    std::array<base::PageBuffer, 2> pages;
    base::ByteSpan for_processor = pages[0].span();
    base::ByteSpan for_device = pages[1].span();
    uint64_t writes = 0;
  };

  virtual int driver_ioctl(uint32_t request, uint8_t* argument) = 0;
  /// Sees the argument of the `free_request` that has just freed a buffer.
  virtual void freed(const uint8_t* /*argument*/) {}
  /// Sees a request that `fail_calls` keeps from `driver_ioctl`. Returns whether it is vital.
  virtual bool failed(uint32_t /*request*/, const uint8_t* /*argument*/) { return true; }

  uint32_t create_object(uint64_t size);
  /// Null for an unknown handle.
  Object* find_object(uint32_t handle);
  bool is_aligned(Object& object) const { return aligned_.contains(object.for_processor.data()); }
  static uint64_t map_offset(uint32_t handle) { return uint64_t{handle} << 32; }

  static uint32_t u32(const uint8_t* argument, size_t offset) {
    return base::load<uint32_t>(argument + offset);
  }
  static uint64_t u64(const uint8_t* argument, size_t offset) {
    return base::load<uint64_t>(argument + offset);
  }

  /// Fails the test and returns -EINVAL.
  static int refuse(std::string_view rule);

 private:
  struct Outage {
    int first = INT32_MAX;
    int error = 0;
    bool lasts = false;
  };

  /// Each counts a call, and says whether it is to fail.
  bool lookup_fails();
  bool call_fails();
  int vital_error();
  int free_object(const uint8_t* argument);

  std::string node_;
  std::string driver_;
  uint32_t free_request_;
  std::mutex mutex_;
  std::set<int> open_files_;
  std::map<uint32_t, Object> objects_;
  std::map<uint8_t*, size_t> mappings_;
  std::set<uint8_t*> aligned_;
  /// By file: the arguments of each `free_request` that failed. Closing the file does their work.
  std::map<int, std::vector<std::vector<uint8_t>>> unfreed_;
  Outage outage_;
  Failures failures_;
  int calls_ = 0;
  int last_number_ = 2;  ///< of files and handles alike
  bool interrupted_ = false;
};

}  // namespace npuforge::test
