#include "llm/model/checks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/error.h"
#include "llm/model/model.h"
#include "llm/pack/pack.h"

namespace npuforge::llm {
namespace {

Verdict passed_if(bool condition) { return condition ? Verdict::kPassed : Verdict::kFailed; }

double dot(const float* a, const float* b, size_t count) {
  return std::inner_product(a, a + count, b, 0.0);
}

double cosine(const float* a, const float* b, size_t count) {
  const double lengths = std::sqrt(dot(a, a, count) * dot(b, b, count));
  return lengths > 0 ? dot(a, b, count) / lengths : 0;
}

/// The slots of `roles` that the pack fills, outside the layers and in them.
std::vector<Slot> filled_slots(const Pack& pack, std::initializer_list<Role> roles,
                               Part part = Part::kWeight) {
  std::vector<Slot> slots;
  for (int layer = kNoIndex; layer < pack.geometry().layers; ++layer) {
    for (const Role role : roles) {
      if (pack.has({role, layer, part})) slots.push_back({role, layer, part});
    }
  }
  return slots;
}

std::vector<Slot> matrix_slots(const Pack& pack) {
  return filled_slots(pack, {Role::kEmbedding, Role::kHead, Role::kQuery, Role::kKey, Role::kValue,
                             Role::kAttentionOutput, Role::kConvInput, Role::kConvOutput,
                             Role::kGate, Role::kUp, Role::kDown});
}

std::vector<float> decode_band(const Matrix& matrix, int64_t first_row) {
  std::vector<float> band(std::min(kBandRows, matrix.rows - first_row) * matrix.columns);
  decode_rows(matrix, first_row, band);
  return band;
}

struct Contents {
  bool finite = true;
  bool blank = true;

  void add(const std::vector<float>& values) {
    finite = finite && std::ranges::all_of(values, [](float x) { return std::isfinite(x); });
    blank = blank && std::ranges::all_of(values, [](float x) { return x == 0; });
  }
};

Check check_numbers(const Pack& pack) {
  size_t tensors = 0;
  std::vector<std::string> faults;
  const auto judge = [&](const Slot& slot, const Contents& contents) {
    ++tensors;
    if (!contents.finite) {
      faults.push_back(pack.name(slot) + " holds an infinity or a NaN");
    } else if (contents.blank && slot.part != Part::kBias) {
      faults.push_back(pack.name(slot) + " is all zeros");
    }
  };
  for (const Slot& slot : matrix_slots(pack)) {
    const Matrix matrix = pack.matrix(slot);
    Contents contents;
    for (int64_t row = 0; row < matrix.rows; row += kBandRows) {
      contents.add(decode_band(matrix, row));
    }
    judge(slot, contents);
  }
  for (const std::vector<Slot>& slots :
       {filled_slots(pack, {Role::kFinalNorm, Role::kAttentionNorm, Role::kQueryNorm,
                            Role::kKeyNorm, Role::kConvTaps, Role::kAttentionOutputNorm,
                            Role::kMlpNorm, Role::kMlpOutputNorm}),
        filled_slots(pack, {Role::kQuery, Role::kKey, Role::kValue}, Part::kBias)}) {
    for (const Slot& slot : slots) {
      Contents contents;
      contents.add(pack.values(slot));
      judge(slot, contents);
    }
  }
  return {
      "weights_are_numbers", passed_if(faults.empty()),
      faults.empty()
          ? fmt::format("all {} tensors that the model uses are finite, and none is blank", tensors)
          : fmt::format("{} of {} tensors are damaged (first: {})", faults.size(), tensors,
                        base::printable(faults.front())),
      "Every weight is decoded. An unfinished download leaves zeros, and stray bytes read as "
      "scales give NaNs. A wrong weight that is still a number goes unnoticed."};
}

/// Of the groups in a sample of tiles, those whose codes reach the end of their range.
struct Reach {
  int groups = 0;
  int full = 0;

  Reach() = default;
  Reach(const Matrix& matrix, CodeOrder order) {
    constexpr int64_t kSampleTiles = 16;
    const TileLayout& layout = layout_of(matrix.format);
    const int64_t bands = matrix.rows / layout.rows;
    const int64_t samples = std::min(bands, kSampleTiles);
    std::vector<Group> unpacked(layout.groups());
    for (int64_t sample = 0; sample < samples; ++sample) {
      unpack_tile(matrix.format, order, matrix.tile(bands * sample / samples, 0), unpacked);
      for (const Group& group : unpacked) {
        if (group.scale == 0) continue;
        ++groups;
        full += reaches_range(layout, group);
      }
    }
  }

  void add(const Reach& other) {
    groups += other.groups;
    full += other.full;
  }
  double percent() const { return groups != 0 ? 100.0 * full / groups : 0; }
  bool clearly_exceeds(const Reach& other) const {
    return percent() >= 95 && percent() >= other.percent() + 10;
  }
};

Check check_code_order(const Pack& pack) {
  Check check{"code_order", Verdict::kSkipped, "",
              "The header does not say in which of two orders a tile's codes lie. A quantiser that "
              "scales each group to its extremes makes every group reach the end of the codes' "
              "range, which only the right order shows. A calibrated quantiser leaves no such "
              "mark. Up to 16 tiles of each matrix are read."};
  Reach all_as_read;
  Reach all_otherwise;
  for (const Slot& slot : matrix_slots(pack)) {
    const Matrix matrix = pack.matrix(slot);
    if (matrix.storage != Storage::kTiles) continue;
    const Reach as_read(matrix, matrix.order);
    const Reach otherwise(matrix, other_order(matrix.order));
    if (otherwise.clearly_exceeds(as_read)) {
      check.verdict = Verdict::kFailed;
      check.finding = fmt::format(
          "{} seems to be stored in the other order: {:.0f}% of its groups reach their range that "
          "way, and {:.0f}% as it is read",
          base::printable(pack.name(slot)), otherwise.percent(), as_read.percent());
      return check;
    }
    all_as_read.add(as_read);
    all_otherwise.add(otherwise);
  }
  if (all_as_read.clearly_exceeds(all_otherwise)) check.verdict = Verdict::kPassed;
  check.finding = fmt::format(
      "{:.0f}% of {} groups reach their range as they are read, and {:.0f}% in the other order "
      "({})",
      all_as_read.percent(), all_as_read.groups, all_otherwise.percent(),
      check.verdict == Verdict::kPassed ? "needs 95%, and 10 points more" : "too close to decide");
  return check;
}

Check check_tied_head(const Pack& pack) {
  constexpr double kLeastCosine = 0.95;
  constexpr double kLengthTolerance = 0.05;
  Check check{
      "head_matches_embedding", Verdict::kSkipped,
      "the head is not a copy of the embedding in this model",
      "A tied model stores one matrix twice, plain and in tiles. Their agreement shows that "
      "the head's tiles are decoded as they were written, and that the embedding has its "
      "family's scale. It says nothing of the other matrices."};
  const Geometry& geometry = pack.geometry();
  const Matrix embedding = pack.matrix({Role::kEmbedding});
  const Matrix head = pack.matrix({Role::kHead});
  const size_t hidden = geometry.hidden;
  double worst = 1;
  int64_t worst_row = 0;
  int64_t agreeing_less_differing = 0;
  double embedding_squares = 0;
  double head_squares = 0;
  for (int64_t first = 0; first < geometry.vocabulary; first += kBandRows) {
    const std::vector<float> plain = decode_band(embedding, first);
    const std::vector<float> tiled = decode_band(head, first);
    for (int64_t row = first; row < std::min(first + kBandRows, geometry.vocabulary); ++row) {
      const float* a = &plain[(row - first) * hidden];
      const float* b = &tiled[(row - first) * hidden];
      const double squares = dot(a, a, hidden);
      if (squares == 0) continue;
      embedding_squares += squares;
      head_squares += dot(b, b, hidden);
      const double agreement = cosine(a, b, hidden);
      agreeing_less_differing += agreement >= kLeastCosine ? 1 : -1;
      if (agreement < worst) {
        worst = agreement;
        worst_row = row;
      }
    }
  }
  // Some configurations leave the tie unsaid. Most rows decide then, since a few may be damaged.
  if (!geometry.tied_head && agreeing_less_differing <= 0) return check;
  const double ratio = std::sqrt(embedding_squares / head_squares);
  check.verdict = passed_if(worst >= kLeastCosine &&
                            std::abs(ratio / geometry.embedding_scale - 1) <= kLengthTolerance);
  check.finding = fmt::format(
      "the worst of {} rows, row {}, has cosine {:.4f} (needs {}); the embedding is {:.3g} times "
      "as large (needs {:.3g}, within {:.0f}%)",
      geometry.vocabulary, worst_row, worst, kLeastCosine, ratio, geometry.embedding_scale,
      100 * kLengthTolerance);
  return check;
}

Check check_fast_path(const Pack& pack, int threads) {
  constexpr int64_t kTokens = 32;
  constexpr double kLeastCosine = 0.99;
  Check check{
      "fast_matches_precise", Verdict::kFailed, "",
      "The tuned kernels, with 8-bit activations, against plain float32 on the same weights "
      "and a fixed sequence of arbitrary tokens. Both paths share the tiles' definitions and "
      "the model's structure, so this cannot show that the pack equals its source model."};
  const size_t vocabulary = pack.geometry().vocabulary;
  std::vector<int32_t> tokens(std::min(kTokens, pack.geometry().context));
  std::mt19937 random;
  for (int32_t& token : tokens) token = static_cast<int32_t>(random() % vocabulary);

  std::vector<float> fast(tokens.size() * vocabulary);
  std::vector<float> precise(fast.size());
  Model fast_model(pack, {.threads = threads});
  Model precise_model(pack, {.threads = threads, .precise = true});
  try {
    fast_model.feed(tokens, fast);
    precise_model.feed(tokens, precise);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::kBadInput) throw;
    check.finding = "the model computes an infinity or a NaN";
    return check;
  }

  size_t same_choice = 0;
  for (size_t row = 0; row < fast.size(); row += vocabulary) {
    const auto choice = [&](const std::vector<float>& logits) {
      return std::max_element(&logits[row], &logits[row] + vocabulary) - &logits[row];
    };
    same_choice += choice(fast) == choice(precise);
  }
  const double agreement = cosine(fast.data(), precise.data(), fast.size());
  check.verdict = passed_if(agreement >= kLeastCosine);
  check.finding = fmt::format(
      "with the {} kernels the logits have cosine {:.5f} (needs {}), and the likeliest token is "
      "the same at {} of {} positions",
      fast_model.kernel_set(), agreement, kLeastCosine, same_choice, tokens.size());
  return check;
}

}  // namespace

std::vector<Check> check_pack(const Pack& pack, int threads) {
  return {check_numbers(pack), check_code_order(pack), check_tied_head(pack),
          check_fast_path(pack, threads)};
}

}  // namespace npuforge::llm
