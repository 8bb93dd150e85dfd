#include "llm/pack/pack.h"

#include <algorithm>

#include "base/error.h"
#include "llm/pack/constants.h"
#include "llm/pack/slot_checks.h"

namespace npuforge::llm {
namespace {

Survey survey_to_run(const std::string& path) {
  Survey survey = survey_model(path, Companions::kSkip);
  const std::vector<std::string> obstacles = survey.obstacles_to_running();
  if (!obstacles.empty()) {
    base::reject("{}: {}{}", path, obstacles[0],
                 obstacles.size() > 1 ? "; `npuforge pack plan` lists more faults" : "");
  }
  base::within(path, [&] { apply_rope_tables(survey); });
  return survey;
}

const StoredTensor& tensor_in(const Survey& survey, const Slot& slot) {
  const StoredTensor* tensor = survey.find(slot);
  if (tensor == nullptr) base::reject("{}: there is no {}", survey.folder, describe(slot));
  return *tensor;
}

/// q8 changed its order in the release that brought q4_k.
CodeOrder likely_order(const Survey& survey, TileFormat format) {
  const auto is_two_level = [&](const StoredTensor& tensor) {
    return is_tiled(survey, tensor) && tile_format(tensor, 0) == TileFormat::kQ4TwoLevel;
  };
  if (format == TileFormat::kQ8 && std::ranges::any_of(survey.tensors, is_two_level))
    return CodeOrder::kColumns;
  return layout_of(format).usual_order;
}

}  // namespace

Pack::Pack(const std::string& path) : survey_(std::make_shared<Survey>(survey_to_run(path))) {}

const std::string& Pack::folder() const { return survey_->folder; }

const Geometry& Pack::geometry() const { return survey_->geometry; }

const base::SharedBytes& Pack::file() const { return survey_->files[0].bytes; }

bool Pack::has(const Slot& slot) const { return survey_->find(slot) != nullptr; }

const std::string& Pack::name(const Slot& slot) const { return tensor_in(*survey_, slot).name; }

Matrix Pack::matrix(const Slot& slot) const {
  const StoredTensor& tensor = tensor_in(*survey_, slot);
  const int64_t columns = extent_of(slot.role, geometry()).columns;
  Matrix matrix{.rows = rows_of(*survey_, tensor, columns),
                .columns = columns,
                .storage = plain_storage(tensor).value_or(Storage::kTiles),
                .bytes = tensor.bytes};
  if (matrix.storage != Storage::kTiles) return matrix;
  matrix.format = tile_format(tensor, columns).value();
  matrix.order = likely_order(*survey_, matrix.format);
  return resolve_format(matrix);
}

std::vector<float> Pack::values(const Slot& slot) const {
  return values_of(tensor_in(*survey_, slot));
}

}  // namespace npuforge::llm
