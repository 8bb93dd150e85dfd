#include "api/dataflow/application.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "targets/xdna/cores/prebuilt.h"
#include "targets/xdna/sim/host_traffic.h"
#include "targets/xdna/vendor/pdi.h"

namespace npuforge::api {
namespace {

using namespace xdna;

std::string beside(const std::string& xclbin, const char* extension) {
  const size_t last = xclbin.find_last_of("./");
  return xclbin.substr(0, last != xclbin.npos && xclbin[last] == '.' ? last : xclbin.npos) +
         extension;
}

/// `given`, else the file beside the xclbin if there is one, else nothing. An empty one, which is
/// what `app binding NAME.xclbin > NAME.cores` finds, counts as none.
std::string optional_file(const std::string& given, const std::string& xclbin,
                          const char* extension) {
  if (!given.empty()) return given;
  const std::string path = beside(xclbin, extension);
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && status.st_size > 0 ? path : "";
}

std::string text_of_file(const std::string& path) {
  return std::string(base::text_of(base::map_file(path).view()));
}

std::optional<CoreBinding> load_binding(const std::string& path, const std::string& xclbin,
                                        const Overlay& overlay) {
  if (!path.empty()) {
    const base::SharedBytes file = base::map_file(path);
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

/// Gives the words of a sequence without a side JSON the names and types of `binding`. It makes up
/// that JSON and the sequence that would go with it, and then puts the values back.
PatchableSequence with_bound_names(const PatchableSequence& plain, const CoreBinding& binding) {
  Words words = plain.words();
  Metadata metadata;
  std::vector<std::pair<std::string, uint32_t>> values;
  for (const BoundCore& core : binding.cores) {
    if (core.parameters.empty()) continue;
    const Tile tile{core.column, core.row};
    Metadata::Kernel& kernel = metadata.kernels.emplace_back();
    kernel = {.name = core.parameters.front().kernel, .tile = tile};
    for (const BoundParameter& bound : core.parameters) {
      const std::string name = bound.kernel + "." + bound.name;
      const Address address{tile, bound.address - core_address(Window::kOwn, 0)};
      const auto found = std::ranges::find(plain.parameters(), address, &Parameter::address);
      if (found == plain.parameters().end())
        base::reject(
            "the core binding puts parameter {} at {:#x}, which is not written exactly once",
            base::printable(name), bound.address);
      words[found->words.front()] = static_cast<uint32_t>(kernel.ports.size());
      kernel.ports.push_back({.name = bound.name,
                              .is_parameter = true,
                              .c_type = std::string(name_of(bound.type)),
                              .value = 0});
      values.emplace_back(name, found->value.word());
    }
    // The tile's other words must not look like the index of a port.
    for (const Parameter& other : plain.parameters()) {
      const uint32_t address = core_address(Window::kOwn, other.address.offset);
      if (other.address.tile != tile ||
          std::ranges::count(core.parameters, address, &BoundParameter::address) > 0)
        continue;
      words[other.words.front()] = static_cast<uint32_t>(kernel.ports.size());
      kernel.ports.push_back(
          {.name = other.name, .is_parameter = true, .c_type = "int32", .value = 0});
      values.emplace_back(kernel.name + "." + other.name, other.value.word());
    }
  }
  PatchableSequence named(std::move(words), metadata);
  for (const auto& [name, word] : values) named.set_word(name, word);
  return named;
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
      argument.tensor = {
          fmt::format("buffer{}", index), ElementType::kUint8, {static_cast<int32_t>(used.bytes)}};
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
  const base::SharedBytes file = base::map_file(xclbin);
  const Xclbin container = base::within(xclbin, [&] {
    // A copy, since a later build may write over the file.
    return read_xclbin(is_xclbin(file.view()) ? base::SharedBytes::copy_of(file.view()) : file);
  });

  const std::string metadata_path = optional_file(options.metadata, xclbin, ".json");
  const std::string json = metadata_path.empty() ? "" : text_of_file(metadata_path);
  std::optional<Metadata> metadata;
  if (!metadata_path.empty())
    metadata = base::within(metadata_path, [&] { return read_metadata(json); });

  Overlay overlay = base::within(
      xclbin, [&] { return read_overlay(container, metadata ? metadata->application : ""); });
  Configuration configuration =
      base::within(xclbin, [&] { return configuration_of_pdi(overlay.pdi.view()); });
  const std::string binding_path = overlay.host_kernels.empty()
                                       ? optional_file(options.binding, xclbin, ".cores")
                                       : options.binding;
  std::optional<CoreBinding> binding = load_binding(binding_path, xclbin, overlay);

  const std::string sequence_path =
      options.sequence.empty() ? beside(xclbin, ".seq") : options.sequence;
  const base::SharedBytes sequence_file = base::map_file(sequence_path);
  return base::within(sequence_path, [&] {
    const Words words = read_sequence_words(sequence_file.view());
    std::vector<AppArgument> arguments =
        arguments_of(host_traffic(decode_sequence(words), overlay.columns),
                     binding ? binding->arguments : std::vector<BoundArgument>());
    if (std::ssize(arguments) > overlay.buffer_count())
      base::reject("a call needs {} buffers, but {} takes at most {}", arguments.size(), xclbin,
                   overlay.buffer_count());

    PatchableSequence sequence =
        metadata ? PatchableSequence(words, *metadata) : PatchableSequence(words);
    if (!metadata && binding && names_parameters(*binding)) {
      sequence = with_bound_names(sequence, *binding);
    } else if (!metadata && binding && binding_path.empty() && options.sequence.empty() &&
               !sequence.parameters().empty()) {
      // This application is known to have one, so its sequence holds indexes in place of values.
      base::reject("the values of its parameters are in {}, which is missing",
                   beside(xclbin, ".json"));
    }
    return Application{
        std::move(overlay),  std::move(configuration), json, std::move(binding), binding_path,
        std::move(sequence), std::move(arguments)};
  });
}

}  // namespace npuforge::api
