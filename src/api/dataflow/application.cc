#include "api/dataflow/application.h"

#include <algorithm>
#include <filesystem>

#include "api/dataflow/side_files.h"
#include "base/download.h"
#include "base/error.h"
#include "base/file_names.h"
#include "targets/xdna/cores/prebuilt.h"
#include "targets/xdna/sim/host_traffic.h"
#include "targets/xdna/vendor/pdi.h"

namespace npuforge::api {
namespace {

using namespace xdna;

/// An empty NAME.cores, which is what `app binding NAME.xclbin > NAME.cores` finds, counts as none.
std::string binding_beside(const std::string& xclbin) {
  const std::string path = side_file(xclbin, ".cores");
  std::error_code ignored;
  return std::filesystem::is_empty(path, ignored) ? "" : path;
}

std::optional<CoreBinding> load_binding(const std::string& path, const std::string& xclbin,
                                        const Overlay& overlay) {
  if (!path.empty()) {
    const base::SharedBytes file = base::map_text_download(path);
    return base::within(path, [&] { return read_binding(base::text_of(file.view())); });
  }
  if (overlay.host_kernels.empty()) return prebuilt_binding(to_string(overlay.uuid));
  return base::within(xclbin + ": its core binding",
                      [&] { return read_binding(overlay.host_kernels); });
}

bool names_parameters(const CoreBinding& binding) {
  return std::ranges::any_of(binding.cores,
                             [](const BoundCore& core) { return !core.parameters.empty(); });
}

void declare_parameters(const CoreBinding& binding, PatchableSequence& sequence) {
  for (const BoundCore& core : binding.cores) {
    for (const auto& [kernel, name, type, address] : core.parameters) {
      const uint32_t offset = address - core_address(Window::kOwn, 0);
      if (offset >= kComputeLayout.memory_bytes)
        base::reject("the core binding puts parameter {} at {:#x}, outside its core's own memory",
                     base::printable(kernel + "." + name), address);
      sequence.declare({{core.column, core.row}, offset}, kernel, name, type);
    }
  }
}

std::vector<AppArgument> arguments_of(const std::vector<HostTraffic>& traffic,
                                      std::span<const BoundArgument> declared) {
  if (!declared.empty() && traffic.size() > declared.size())
    base::reject("it uses {} buffers, but the core binding declares {}", traffic.size(),
                 declared.size());
  std::vector<AppArgument> arguments;
  for (size_t index = 0; index < std::max(traffic.size(), declared.size()); ++index) {
    const HostTraffic used = index < traffic.size() ? traffic[index] : HostTraffic{};
    AppArgument& argument = arguments.emplace_back();
    argument.is_input = used.is_read;
    argument.is_output = used.is_written;
    if (declared.empty()) {
      if (used.bytes > INT32_MAX)
        base::reject("it reaches {} bytes into buffer {}, but the limit is 2 GiB", used.bytes,
                     index);
      // A buffer that the sequence skips is passed all the same, and no shape is empty.
      const auto bytes = static_cast<int32_t>(std::max<uint64_t>(used.bytes, 1));
      argument.tensor = {fmt::format("buffer{}", index), ElementType::kUint8, {bytes}};
      continue;
    }
    const BoundArgument& bound = declared[index];
    argument.tensor = {base::printable(bound.name), bound.type, bound.shape};
    argument.is_declared = true;
    (bound.is_output ? argument.is_output : argument.is_input) = true;
    if (used.bytes > argument.tensor.bytes())
      base::reject(
          "a descriptor reaches {} bytes into buffer {}, but '{}' is {}, which is {} bytes",
          used.bytes, index, argument.tensor.name, argument.tensor.type_and_shape(),
          argument.tensor.bytes());
  }
  return arguments;
}

}  // namespace

Application load_application(const std::string& xclbin, const AppOptions& options) {
  const base::SharedBytes file = base::map_download(xclbin);
  const Xclbin container = base::within(xclbin, [&] {
    // A copy, since a later build may write over the file.
    return read_xclbin(is_xclbin(file.view()) ? base::SharedBytes::copy_of(file.view()) : file);
  });

  const std::string json_path =
      options.metadata.empty() ? side_file(xclbin, ".json") : options.metadata;
  const bool has_json = !json_path.empty();
  SideJson json = has_json ? load_side_json(json_path) : SideJson{};

  Overlay overlay =
      base::within(xclbin, [&] { return read_overlay(container, json.metadata.application); });
  Configuration configuration =
      base::within(xclbin, [&] { return configuration_of_pdi(overlay.pdi.view()); });
  const std::string binding_path = options.binding.empty() && overlay.host_kernels.empty()
                                       ? binding_beside(xclbin)
                                       : options.binding;
  std::optional<CoreBinding> binding = load_binding(binding_path, xclbin, overlay);

  const std::string sequence_path =
      options.sequence.empty() ? base::beside(xclbin, ".seq") : options.sequence;
  const Words words = load_sequence_words(sequence_path);
  return base::within(sequence_path, [&] {
    std::vector<AppArgument> arguments =
        arguments_of(host_traffic(decode_sequence(words), overlay.columns),
                     binding ? binding->arguments : std::vector<BoundArgument>());
    if (std::ssize(arguments) > overlay.buffer_count())
      base::reject("a call needs {} buffers, but {} takes at most {}", arguments.size(), xclbin,
                   overlay.buffer_count());

    PatchableSequence sequence =
        has_json ? PatchableSequence(words, json.metadata) : PatchableSequence(words);
    if (!has_json && binding && names_parameters(*binding)) {
      declare_parameters(*binding, sequence);
    } else if (!has_json && binding && binding_path.empty() && options.sequence.empty() &&
               !sequence.parameters().empty()) {
      // This application is known to have one, so its sequence holds indexes in place of values.
      base::reject("the values of its parameters are in {}, which is missing",
                   base::beside(xclbin, ".json"));
    }
    return Application{
        std::move(overlay), std::move(configuration), std::move(json.text), std::move(binding),
        binding_path,       std::move(sequence),      std::move(arguments)};
  });
}

}  // namespace npuforge::api
