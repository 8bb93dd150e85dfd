// The other side of this interface is python/npuforge/dataflow/include/npuforge_kernel.h.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>

#include "base/error.h"
#include "base/file.h"
#include "npuforge/app_builder.h"

namespace npuforge {
namespace {

/// "NAME", then "buffer|parameter TYPE NAME" for each argument.
using Signature = const char*();
using Entry = void(void* const* buffers, const uint32_t* words);

/// A copy of a shared object that has no variable in common with any other copy. The loader tells
/// objects apart by their files, so each copy is loaded from an anonymous file of its own.
class PrivateCopy {
 public:
  explicit PrivateCopy(base::ByteView bytes) : file_(memfd_create("kernel", MFD_CLOEXEC)) {
    const bool is_copied =
        file_ >= 0 && ::write(file_, bytes.data(), bytes.size()) == std::ssize(bytes);
    const int cause = errno;
    if (is_copied) handle_ = dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_) return;
    close(file_);
    if (!is_copied) base::fail("it cannot be copied: {}", base::describe_errno(cause));
    const std::string_view reason = dlerror();  // NOLINT(concurrency-mt-unsafe): per thread in glibc
    base::reject("it cannot be loaded:{}", reason.substr(reason.find(':') + 1));
  }
  PrivateCopy(const PrivateCopy&) = delete;
  PrivateCopy& operator=(const PrivateCopy&) = delete;

  ~PrivateCopy() {
    dlclose(handle_);
    // Some objects cannot be unloaded. Their path must then never name another.
    if (!dlopen(path().c_str(), RTLD_NOW | RTLD_NOLOAD)) close(file_);
  }

  template <typename Function>
  Function* find(const char* symbol) const {
    void* address = dlsym(handle_, symbol);
    if (!address) base::reject("it is no kernel of npuforge's builder: it lacks {}", symbol);
    return reinterpret_cast<Function*>(address);
  }

 private:
  std::string path() const { return fmt::format("/proc/self/fd/{}", file_); }

  int file_;
  void* handle_ = nullptr;
};

HostKernel read_signature(const char* text) {
  std::istringstream words(text);
  HostKernel kernel;
  words >> kernel.name;
  for (std::string role, type, name; words >> role >> type >> name;) {
    KernelPort& port = (role == "buffer" ? kernel.buffers : kernel.parameters).emplace_back();
    port.name = name;
    for (int index = 0; index <= static_cast<int>(ElementType::kBfloat16); ++index)
      if (name_of(static_cast<ElementType>(index)) == type)
        port.type = static_cast<ElementType>(index);
  }
  return kernel;
}

}  // namespace

HostKernel load_kernel(const std::string& path) {
  // A copy, since a later build may write over the file.
  const base::SharedBytes bytes = base::SharedBytes::copy_of(base::map_file(path).view());
  HostKernel kernel = base::within(path, [&] {
    return read_signature(PrivateCopy(bytes.view()).find<Signature>("npuforge_kernel_signature")());
  });
  kernel.instantiate = [bytes]() -> KernelFunction {
    const auto copy = std::make_shared<PrivateCopy>(bytes.view());
    return [copy, entry = copy->find<Entry>("npuforge_kernel_call"),
            pointers = std::vector<void*>()](const KernelCall& call) mutable {
      pointers.clear();
      for (const std::span<uint8_t> buffer : call.buffers) pointers.push_back(buffer.data());
      entry(pointers.data(), call.words.data());
    };
  };
  return kernel;
}

}  // namespace npuforge
