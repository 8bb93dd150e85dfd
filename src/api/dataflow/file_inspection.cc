#include <set>

#include "api/dataflow/application.h"
#include "api/dataflow/file_kinds.h"
#include "api/dataflow/side_files.h"
#include "base/download.h"
#include "base/error.h"
#include "numeric/element_type.h"
#include "targets/xdna/hw/registers.h"
#include "targets/xdna/vendor/cdo.h"
#include "targets/xdna/vendor/pdi.h"
#include "targets/xdna/vendor/transaction.h"

namespace npuforge {
namespace {

using namespace xdna;
using api::FileKind;
using Info = XdnaFileInfo;

/// In the order of the alternatives of Operation, but for Opaque, which has its own name.
constexpr const char* kOperationNames[] = {"write",           "masked write", "block write", "poll",
                                           "host descriptor", "patch",        "wait"};
static_assert(std::size(kOperationNames) + 1 == std::variant_size_v<Operation>);

std::map<std::string, int> count_commands(const CommandList& commands) {
  std::map<std::string, int> counts;
  for (const auto& [operation, word] : commands) {
    const auto* opaque = std::get_if<Opaque>(&operation);
    ++counts[opaque ? opaque->name : kOperationNames[operation.index()]];
  }
  return counts;
}

std::vector<Info::Core> cores_of(const Configuration& configuration) {
  std::map<Tile, uint64_t> program_bytes;
  const auto note = [&](const Address& address, uint32_t first_word, size_t words) {
    const Region region = locate(address.tile.kind(), address.offset).region;
    if (region == Region::kProgram) program_bytes[address.tile] += words * kWordBytes;
    if (region == Region::kCoreControl && field::kCoreEnable.get(first_word) != 0)
      program_bytes.try_emplace(address.tile);
  };
  for (const auto& [operation, word] : configuration) {
    if (const auto* write = std::get_if<Write>(&operation)) note(write->address, write->value, 1);
    if (const auto* write = std::get_if<MaskedWrite>(&operation))
      note(write->address, write->value & write->mask, 1);
    if (const auto* write = std::get_if<BlockWrite>(&operation); write && !write->words.empty())
      note(write->address, write->words.front(), write->words.size());
  }
  std::vector<Info::Core> cores;
  for (const auto& [tile, bytes] : program_bytes) cores.push_back({tile.column, tile.row, bytes});
  return cores;
}

Info::Configuration describe(const Configuration& configuration, size_t bytes) {
  return {bytes, count_commands(configuration), cores_of(configuration)};
}

Info::EntryPoint describe(const Overlay& overlay) {
  Info::EntryPoint entry{overlay.name,
                         overlay.columns,
                         {},
                         !overlay.host_kernels.empty(),
                         describe(configuration_of_pdi(overlay.pdi.view()), overlay.pdi.size())};
  for (const EntryArgument& argument : overlay.arguments) entry.arguments.push_back(argument.name);
  return entry;
}

std::string chip_of(const TransactionHeader& header) {
  if (header.is_for_phoenix()) return std::string(kChip);
  if (header.generation == TransactionHeader::kStrix) return "strix";
  return fmt::format("generation {}", header.generation);
}

Info::Sequence describe_sequence(const Words& words) {
  Info::Sequence sequence{.chip = std::string(kChip), .words = words.size()};
  CommandList commands;
  if (is_transaction(words)) {
    Transaction transaction = decode_transaction(words);
    sequence.version = fmt::format("{}.{}", transaction.header.major, transaction.header.minor);
    sequence.chip = chip_of(transaction.header);
    commands = std::move(transaction.commands);
  } else {
    commands = decode_sequence(words);
  }
  sequence.commands = count_commands(commands);
  std::set<int> buffers;
  for (const auto& [operation, word] : commands) {
    if (const auto* patch = std::get_if<PatchAddress>(&operation)) buffers.insert(patch->argument);
    if (const auto* write = std::get_if<WriteHostDescriptor>(&operation))
      buffers.insert(write->argument);
  }
  sequence.buffers.assign(buffers.begin(), buffers.end());
  return sequence;
}

Info describe(const Xclbin& xclbin) {
  Info info{.format = "xclbin", .uuid = to_string(xclbin.uuid)};
  for (const auto& [kind, name, bytes, offset] : xclbin.sections)
    info.sections.push_back({name_of(kind), name, offset, bytes.size()});
  for (const Overlay& overlay : read_overlays(xclbin))
    info.entry_points.push_back(describe(overlay));
  return info;
}

Info describe(const Metadata& metadata) {
  Info info{.format = "side_json", .application = metadata.application};
  for (const Metadata::Kernel& kernel : metadata.kernels) {
    if (kernel.kind != TileKind::kCompute) continue;
    info.kernels.push_back({kernel.name, kernel.function});
    const Tile tile = kernel.tile.value_or(Tile{});
    for (const Metadata::Port& port : kernel.ports) {
      if (!port.is_parameter) continue;
      const std::optional<ElementType> type = numeric::scalar_type_named(port.c_type);
      info.parameters.push_back({kernel.name + "." + port.name,
                                 type ? std::string(name_of(*type)) : port.c_type, port.value,
                                 port.value ? "" : "it has no default", tile.column, tile.row});
    }
  }
  return info;
}

Info describe_file(FileKind kind, const base::SharedBytes& file) {
  if (kind == FileKind::kXclbin) return describe(read_xclbin(file));
  if (kind == FileKind::kSideJson) return describe(read_metadata(base::text_of(file.view())));
  if (kind == FileKind::kPdi)
    return {.format = "pdi",
            .configuration = describe(configuration_of_pdi(file.view()), file.size())};
  if (kind == FileKind::kCdo)
    return {.format = "cdo", .configuration = describe(read_cdo(file.view()), file.size())};
  const Words words = read_sequence_words(file.view());
  return {.format = is_transaction(words) ? "transaction" : "seq",
          .sequence = describe_sequence(words)};
}

void add_side_files(Info& info, FileKind kind, const std::string& path) {
  if (kind == FileKind::kSequence)
    info.parameters = api::describe_parameters(api::load_patchable(path));
  if (kind != FileKind::kXclbin) return;
  const std::string sequence = api::side_file(path, ".seq");
  if (sequence.empty()) return;
  const api::Application application = api::load_application(path, {});
  info.application = application.overlay.name;
  info.arguments = application.arguments;
  info.sequence = describe_sequence(api::load_sequence_words(sequence));
  info.parameters = api::describe_parameters(application.sequence);
}

}  // namespace

XdnaFileInfo inspect_xdna_file(const std::string& path) {
  const base::SharedBytes file = base::map_download(path);
  const FileKind kind = api::kind_of_file(path, file.view());
  Info info = base::within(path, [&] { return describe_file(kind, file); });
  try {
    add_side_files(info, kind, path);
  } catch (const Error& error) {
    info.side_file_problem = error.what();
  }
  return info;
}

}  // namespace npuforge
