#include "npuforge/kernel_files.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/error.h"
#include "base/file.h"
#include "base/file_names.h"
#include "npuforge/kernel_export.h"
#include "numeric/element_type.h"

namespace npuforge {
namespace {

namespace fs = std::filesystem;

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
    const std::string_view reason =
        dlerror();  // NOLINT(concurrency-mt-unsafe): per thread in glibc
    base::reject("it cannot be loaded:{}", reason.substr(reason.find(':') + 1));
  }
  PrivateCopy(const PrivateCopy&) = delete;
  PrivateCopy& operator=(const PrivateCopy&) = delete;

  ~PrivateCopy() {
    dlclose(handle_);
    // Some objects cannot be unloaded. Their path must then never name another.
    if (!dlopen(path().c_str(), RTLD_NOW | RTLD_NOLOAD)) close(file_);
  }

  const exported::Kernel& kernel() const {
    const void* address = dlsym(handle_, "npuforge_kernel_1");
    if (!address) base::reject("it exports no kernel; see NPUFORGE_EXPORT_KERNEL");
    return *static_cast<const exported::Kernel*>(address);
  }

 private:
  std::string path() const { return fmt::format("/proc/self/fd/{}", file_); }

  int file_;
  void* handle_ = nullptr;
};

HostKernel declare(const exported::Kernel& kernel) {
  std::vector<detail::KernelArgument> arguments;
  for (const exported::Argument* argument = kernel.arguments; argument->type; ++argument)
    arguments.push_back(
        {argument->is_buffer,
         numeric::element_type_named(argument->type).value_or(ElementType::kUint8)});
  std::vector<std::string> names;
  std::istringstream words(kernel.argument_names);
  for (std::string name; words >> name;) names.push_back(name);
  return detail::declare_kernel(kernel.name, arguments, names);
}

/// A copy, since a later build may write over the file.
base::SharedBytes read_object(const std::string& path) {
  return base::SharedBytes::copy_of(base::map_file(path).view());
}

HostKernel load(const base::SharedBytes& object, const std::string& path) {
  HostKernel kernel =
      base::within(path, [&] { return declare(PrivateCopy(object.view()).kernel()); });
  kernel.instantiate = [object]() -> KernelFunction {
    const auto copy = std::make_shared<PrivateCopy>(object.view());
    return [copy, entry = copy->kernel().call,
            pointers = std::vector<void*>()](const KernelCall& call) mutable {
      pointers.clear();
      for (const std::span<uint8_t> buffer : call.buffers) pointers.push_back(buffer.data());
      entry(pointers.data(), call.words.data());
    };
  };
  return kernel;
}

/// Where the trusted copy of `object` lies, if there is one. Empty for a user without a home.
fs::path trusted_copy_of(base::ByteView object) {
  // NOLINTBEGIN(concurrency-mt-unsafe): npuforge never changes the environment
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  // NOLINTEND(concurrency-mt-unsafe)
  const fs::path folder = cache && *cache ? fs::path(cache) : fs::path(home ? home : "") / ".cache";
  if (!folder.is_absolute()) return {};
  const size_t hash = std::hash<std::string_view>()(base::text_of(object));
  return folder / "npuforge/kernels" / fmt::format("{:016x}.so", hash);
}

bool is_trusted(base::ByteView object) {
  const fs::path copy = trusted_copy_of(object);
  std::error_code ignored;
  return fs::is_regular_file(copy, ignored) &&
         std::ranges::equal(base::map_file(copy).view(), object);
}

}  // namespace

HostKernel load_kernel(const std::string& path) { return load(read_object(path), path); }

void trust_kernel(const std::string& path) {
  const base::SharedBytes object = read_object(path);
  if (is_trusted(object.view())) return;
  const fs::path copy = trusted_copy_of(object.view());
  if (copy.empty()) base::fail("there is no folder for caches; set HOME or XDG_CACHE_HOME");
  base::make_folder(copy.parent_path());
  base::write_file_without_waiting(copy, {object.view()});
}

std::vector<HostKernel> trusted_kernels_beside(const std::string& xclbin) {
  const fs::path application = fs::path(".") / xclbin;
  std::vector<HostKernel> kernels;
  std::error_code ignored;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(application.parent_path(), ignored)) {
    const fs::path& path = entry.path();
    if (!base::has_ending(path.native(), ".so") || !path.stem().has_extension() ||
        path.stem().stem() != application.stem() || !entry.is_regular_file(ignored))
      continue;
    const base::SharedBytes object = read_object(path);
    if (is_trusted(object.view())) kernels.push_back(load(object, path));
  }
  return kernels;
}

}  // namespace npuforge
