#include "api/dataflow/file_kinds.h"

#include <filesystem>

#include "api/dataflow/application.h"
#include "api/dataflow/side_files.h"
#include "base/error.h"
#include "base/file.h"
#include "base/file_names.h"
#include "numeric/element_type.h"
#include "targets/xdna/vendor/cdo.h"
#include "targets/xdna/vendor/pdi.h"

namespace npuforge {
namespace {

using api::FileKind;

constexpr std::pair<std::string_view, FileKind> kEndings[] = {
    {".xclbin", FileKind::kXclbin},     {".pdi", FileKind::kPdi},
    {".cdo", FileKind::kCdo},           {".seq", FileKind::kSequence},
    {"insts.bin", FileKind::kSequence}, {"insts.txt", FileKind::kSequence},
    {".json", FileKind::kSideJson}};

std::optional<FileKind> find_kind(const std::string& path, base::ByteView contents) {
  if (xdna::is_xclbin(contents)) return FileKind::kXclbin;
  if (xdna::is_pdi(contents)) return FileKind::kPdi;
  if (xdna::is_cdo(contents)) return FileKind::kCdo;
  if (xdna::is_sequence(contents)) return FileKind::kSequence;
  for (const auto& [ending, kind] : kEndings)
    if (base::has_ending(path, ending)) return kind;
  return std::nullopt;
}

}  // namespace

namespace api {

FileKind kind_of_file(const std::string& path, base::ByteView contents) {
  if (const std::optional<FileKind> kind = find_kind(path, contents)) return *kind;
  base::reject("{}: this is no xclbin, PDI, CDO, sequence or side JSON", path);
}

xdna::PatchableSequence load_patchable(const std::string& path, const std::string& metadata) {
  const FileKind kind = find_kind(path, base::map_file(path).view()).value_or(FileKind::kSequence);
  if (kind == FileKind::kXclbin) return load_application(path, {.metadata = metadata}).sequence;
  if (kind != FileKind::kSequence)
    base::reject("{}: this is no sequence; give a .seq, a transaction binary or an xclbin", path);

  xdna::Words words = load_sequence_words(path);
  const std::string json = metadata.empty() ? side_file(path, ".json") : metadata;
  if (json.empty()) {
    // The core binding of the xclbin may name the parameters.
    const std::string xclbin = side_file(path, ".xclbin");
    if (!xclbin.empty() && base::has_ending(path, ".seq"))
      return load_application(xclbin, {}).sequence;
    return base::within(path, [&] { return xdna::PatchableSequence(std::move(words)); });
  }
  const xdna::Metadata declared = load_side_json(json).metadata;
  return base::within(path, [&] { return xdna::PatchableSequence(std::move(words), declared); });
}

std::vector<XdnaParameter> describe_parameters(const xdna::PatchableSequence& sequence) {
  std::vector<XdnaParameter> parameters;
  for (const xdna::Parameter& parameter : sequence.parameters()) {
    const auto [tile, offset] = parameter.address;
    parameters.push_back(
        {parameter.full_name(),
         parameter.has_type ? std::string(name_of(parameter.value.type())) : parameter.c_type,
         parameter.problem.empty() ? std::optional(parameter.value.value()) : std::nullopt,
         parameter.problem, tile.column, tile.row, offset, parameter.words});
  }
  return parameters;
}

}  // namespace api

bool is_xdna_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) &&
         find_kind(path, base::map_file(path).view());
}

std::string PatchedSequence::text() const { return xdna::format_sequence_words(words); }

PatchedSequence patch_sequence(const std::string& path, const SequenceOptions& options) {
  xdna::PatchableSequence sequence = api::load_patchable(path, options.metadata);
  return base::within(path, [&] {
    for (const std::string& type : options.types) sequence.assign_type(type);
    for (const std::string& setting : options.settings) sequence.assign(setting);
    return PatchedSequence{sequence.words(), api::describe_parameters(sequence)};
  });
}

}  // namespace npuforge
