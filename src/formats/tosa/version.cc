#include "formats/tosa/version.h"

#include "base/error.h"
#include "tosa_generated.h"

namespace npuforge::tosa {
namespace {

/// "1.0.0 draft" and "1.1.0 draft" were stamped on files for a year before the numbering changed,
/// and after it. In the final numbering an attribute's tag is its operator's number; in the old one
/// it never is.
Layout layout_of_draft(const Fields& graph) {
  bool has_operators = false;
  bool has_tags = false;
  bool has_old_tags_only = true;
  for (const Fields& region : graph.tables(file::Graph::VT_REGIONS)) {
    for (const Fields& block : region.tables(file::Region::VT_BLOCKS)) {
      if (block.has(file::Block::VT_SHAPES)) return Layout::kFinal;
      for (const Fields& op : block.tables(file::Block::VT_OPERATORS)) {
        const auto number = op.number<uint32_t>(file::Operator::VT_OP);
        const auto tag = op.number<uint8_t>(file::Operator::VT_ATTRIBUTE_TAG);
        if (tag != 0 && tag == number) return Layout::kFinal;
        const bool is_bare_mul = tag == 0 && old_op_numbered(number) == Op::kMul;
        has_operators = true;
        has_tags |= tag != 0 && Op{number} != Op::kIdentity;
        has_old_tags_only &= tag == old_tags_of(number).late || is_bare_mul;
      }
    }
  }
  if (has_operators && has_old_tags_only) return Layout::kCandidate;
  if (has_tags) reject_interim_layout();
  return Layout::kFinal;
}

}  // namespace

FileVersion version_of(const Fields& graph) {
  const Fields version = graph.table(file::Graph::VT_VERSION);
  const auto major = version.number<int32_t>(file::Version::VT_MAJOR_NUMBER, -1);
  const auto minor = version.number<int32_t>(file::Version::VT_MINOR_NUMBER, -1);
  const auto patch = version.number<int32_t>(file::Version::VT_PATCH_NUMBER, -1);
  const bool is_draft = version.flag(file::Version::VT_IS_DRAFT, true);
  if (major < 0 || minor < 0) {
    base::reject(
        "this TOSA file has no version, as those of 0.60 and older have none; versions from 0.80 "
        "are supported, so export the model again");
  }
  const std::string stamp =
      fmt::format("{}.{}.{}{}", major, minor, patch, is_draft ? " draft" : "");
  if (major == 1) {
    const bool is_ambiguous = is_draft && minor <= 1 && patch == 0;
    return {stamp, is_ambiguous ? layout_of_draft(graph) : Layout::kFinal};
  }
  if (major == 0 && minor == 80) return {stamp, Layout::k080};
  if (major == 0 && minor == 90) return {stamp, Layout::k090};
  if (major == 0 && minor == 100) return {stamp, Layout::k0100};
  base::reject(
      "this is a file of TOSA {}, but only 0.80, 0.90, 0.100 and 1.x are supported; export the "
      "model for TOSA 1.0",
      stamp);
}

void reject_interim_layout() {
  base::reject(
      "this file has one of the layouts that drafts had between TOSA 1.0.0-rc0 and 1.0, which "
      "cannot be told apart; export the model for TOSA 1.0");
}

}  // namespace npuforge::tosa
