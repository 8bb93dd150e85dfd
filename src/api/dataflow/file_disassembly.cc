#include <map>

#include "api/dataflow/application.h"
#include "api/dataflow/file_kinds.h"
#include "api/dataflow/side_files.h"
#include "base/download.h"
#include "base/error.h"
#include "base/file_names.h"
#include "targets/xdna/vendor/cdo.h"
#include "targets/xdna/vendor/overlay.h"
#include "targets/xdna/vendor/pdi.h"

namespace npuforge {
namespace {

using namespace xdna;
using api::FileKind;

/// By the address that a command writes.
using Remarks = std::map<Address, std::string>;

std::string list(const CommandList& commands, const Remarks& remarks = {}) {
  std::string text;
  for (const auto& [operation, word] : commands) {
    text += fmt::format("{:>6}  ", word);
    for (const char character : to_string(operation)) {
      text += character;
      if (character == '\n') text += "        ";
    }
    if (const auto* write = std::get_if<Write>(&operation);
        write && remarks.contains(write->address))
      text += "  # " + remarks.at(write->address);
    text += '\n';
  }
  return text;
}

std::string list_xclbin(const base::SharedBytes& file) {
  std::string text;
  for (const Overlay& overlay : read_overlays(read_xclbin(file))) {
    text += fmt::format("# the configuration of {}\n", base::printable(overlay.name));
    text += list(configuration_of_pdi(overlay.pdi.view()));
  }
  return text;
}

/// The words are shown as they are in the file, so a parameter's may be the index of its port.
std::string list_sequence(const std::string& path) {
  const Words words = api::load_sequence_words(path);
  const CommandList commands = base::within(path, [&] { return decode_sequence(words); });
  Remarks remarks;
  try {
    for (const XdnaParameter& parameter : api::describe_parameters(api::load_patchable(path))) {
      remarks[{{parameter.column, parameter.row}, parameter.address}] =
          base::printable(parameter.name + ": " + parameter.type);
    }
  } catch (const Error& error) {
    return fmt::format("# no names for the parameters: {}\n{}", base::printable(error.what()),
                       list(commands));
  }
  return list(commands, remarks);
}

}  // namespace

std::string disassemble_xdna_file(const std::string& path) {
  const base::SharedBytes file = base::map_download(path);
  const FileKind kind = api::kind_of_file(path, file.view());
  if (kind == FileKind::kSequence) return list_sequence(path);
  std::string text = base::within(path, [&] {
    if (kind == FileKind::kSideJson) base::reject("a side JSON holds no commands; use inspect");
    if (kind == FileKind::kXclbin) return list_xclbin(file);
    return list(kind == FileKind::kPdi ? configuration_of_pdi(file.view()) : read_cdo(file.view()));
  });
  const std::string sequence = kind == FileKind::kXclbin ? api::side_file(path, ".seq") : "";
  if (!sequence.empty())
    text +=
        fmt::format("# the sequence in {}\n{}", base::printable(sequence), list_sequence(sequence));
  return text;
}

std::string core_binding_of(const std::string& xclbin) {
  const std::optional<CoreBinding> binding = api::load_application(xclbin, {}).binding;
  if (!binding)
    base::reject("{}: nothing binds its cores to host kernels; write {} as docs/xdna.md says",
                 xclbin, base::beside(xclbin, ".cores"));
  return write_binding(*binding);
}

}  // namespace npuforge
