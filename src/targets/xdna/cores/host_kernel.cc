#include "npuforge/host_kernel.h"

#include "base/error.h"

namespace npuforge {

HostKernel detail::declare_kernel(std::string name, std::span<const KernelArgument> arguments,
                                  std::span<const std::string> names) {
  if (!names.empty() && names.size() != arguments.size())
    base::reject("the kernel {} has {} arguments, but {} names are given", name, arguments.size(),
                 names.size());
  HostKernel kernel{std::move(name)};
  for (size_t index = 0; index < arguments.size(); ++index)
    (arguments[index].is_buffer ? kernel.buffers : kernel.parameters)
        .push_back(
            {names.empty() ? fmt::format("arg{}", index) : names[index], arguments[index].type});
  return kernel;
}

const HostKernel* find_kernel(std::string_view name, std::span<const HostKernel> own) {
  std::span<const HostKernel> library = library_kernels();
  if (name.starts_with("own:")) library = {};
  if (name.starts_with("library:")) own = {};
  if (name.starts_with("own:") || name.starts_with("library:"))
    name.remove_prefix(name.find(':') + 1);
  for (const std::span<const HostKernel> kernels : {own, library})
    for (const HostKernel& kernel : kernels)
      if (kernel.name == name) return &kernel;
  return nullptr;
}

}  // namespace npuforge
