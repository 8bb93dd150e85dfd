#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "base/file.h"
#include "llm/model/matrix_product.h"
#include "llm/model/repacking.h"

namespace npuforge::llm {
namespace {

using kernels::ActivationGroup;
using kernels::kGroupInputs;
using kernels::kPanelRows;

struct PanelMatrix {
  kernels::PanelFormat format;
  const uint8_t* weights;
  size_t panels;
  /// It is also multiplied by what rounding the input to 8 bits lost, which makes about 16.
  bool refined;
};

class PanelEngine : public MatrixEngine {
 public:
  PanelEngine(base::ThreadPool& pool, const kernels::LanguageKernels& kernels,
              base::SharedBytes file)
      : pool_(pool), kernels_(kernels), file_(std::move(file)) {}

  std::unique_ptr<MatrixProduct> prepare(std::span<const Matrix> parts,
                                         size_t sensitive_parts) override;

  void multiply(std::span<const PanelMatrix> parts, size_t columns, const float* input,
                size_t tokens, float* output) {
    const size_t groups = base::ceil_div(columns, kGroupInputs);
    size_t panels = 0;
    for (const PanelMatrix& part : parts) panels += part.panels;
    const size_t rows = panels * kPanelRows;
    const bool refined = parts.front().refined;
    quantize(input, tokens, columns, refined);
    if (refined && terms_.size() < 2 * tokens * rows) terms_.resize(2 * tokens * rows);

    const size_t tasks = count_tasks(panels, groups * tokens);
    pool_.parallel_for(tasks, [&](size_t task, int) {
      size_t part_start = 0;
      for (const PanelMatrix& part : parts) {
        const size_t first = std::max(panels * task / tasks, part_start);
        const size_t end = std::min(panels * (task + 1) / tasks, part_start + part.panels);
        if (first < end) {
          const uint8_t* weights =
              part.weights + (first - part_start) * groups * group_bytes(part.format);
          const kernels::PanelProduct product{part.format,
                                              weights,
                                              end - first,
                                              groups,
                                              activations_.data(),
                                              tokens,
                                              output + first * kPanelRows,
                                              rows};
          if (part.refined) {
            multiply_refined(product, &terms_[first * kPanelRows]);
          } else {
            kernels_.multiply_panels(product);
          }
        }
        part_start += part.panels;
      }
    });
  }

 private:
  /// The remainders follow the tokens as so many more of them, so the weights are read once.
  void multiply_refined(const kernels::PanelProduct& product, float* terms) const {
    kernels::PanelProduct doubled = product;
    doubled.tokens *= 2;
    doubled.output = terms;
    kernels_.multiply_panels(doubled);
    const size_t rows = product.panels * kPanelRows;
    for (size_t token = 0; token < product.tokens; ++token) {
      float* output = product.output + token * product.output_stride;
      std::copy_n(terms + token * product.output_stride, rows, output);
      kernels_.add(terms + (product.tokens + token) * product.output_stride, rows, output);
    }
  }

  /// Each task starts with a cold stream of weights, so short products get one for each thread.
  /// Long ones get more, so that a slower core does less of the work.
  size_t count_tasks(size_t panels, size_t groups_per_panel) const {
    constexpr size_t kGroupsPerTask = 1024;
    constexpr size_t kMostTasksPerThread = 8;
    const size_t threads = pool_.threads();
    const size_t each = panels * groups_per_panel / kGroupsPerTask / threads;
    return std::min(panels, threads * std::clamp<size_t>(each, 1, kMostTasksPerThread));
  }

  void quantize(const float* input, size_t tokens, size_t columns, bool with_remainders) {
    const size_t groups = base::ceil_div(columns, kGroupInputs);
    if (activations_.size() < 2 * tokens * groups) activations_.resize(2 * tokens * groups);
    const size_t tasks = std::min<size_t>(tokens, pool_.threads());
    pool_.parallel_for(tasks, [&](size_t task, int) {
      for (size_t token = tokens * task / tasks; token < tokens * (task + 1) / tasks; ++token) {
        quantize_row({input + token * columns, columns}, &activations_[token * groups],
                     with_remainders ? &activations_[(tokens + token) * groups] : nullptr);
      }
    });
  }

  /// `remainders`, unless null, takes what rounding lost.
  void quantize_row(std::span<const float> row, ActivationGroup* groups,
                    ActivationGroup* remainders) const {
    const size_t whole = row.size() / kGroupInputs;
    kernels_.quantize(row.data(), whole, groups);
    for (size_t index = remainders != nullptr ? 0 : whole; index * kGroupInputs < row.size();
         ++index) {
      float values[kGroupInputs] = {};
      const std::span<const float> rest = row.subspan(index * kGroupInputs);
      std::copy_n(rest.begin(), std::min(kGroupInputs, rest.size()), values);
      ActivationGroup& group = groups[index];
      if (index == whole) kernels_.quantize(values, 1, &group);
      if (remainders == nullptr) return;
      for (size_t i = 0; i < kGroupInputs; ++i) {
        values[i] -= group.scale * static_cast<float>(group.codes[i]);
      }
      kernels_.quantize(values, 1, &remainders[index]);
    }
  }

  /// Matrices follow each other in the order of their use, on huge pages, so that the prefetching
  /// of one product runs on into the next.
  uint8_t* allocate(size_t bytes) {
    constexpr size_t kArenaBytes = 128 << 20;
    if (bytes > unused_.size()) {
      unused_ = arenas_.emplace_back(std::max(bytes, kArenaBytes)).span();
    }
    uint8_t* start = unused_.data();
    unused_ = unused_.subspan(bytes);
    return start;
  }

  PanelMatrix repack(const Matrix& matrix, bool refined) {
    constexpr size_t kPanelsAtOnce = 256;
    const kernels::PanelFormat format = *panel_format_of(matrix);
    const size_t panels = matrix.rows / kPanelRows;
    const size_t panel_bytes =
        base::ceil_div<size_t>(matrix.columns, kGroupInputs) * group_bytes(format);
    uint8_t* weights = allocate(panels * panel_bytes);
    for (size_t first = 0; first < panels; first += kPanelsAtOnce) {
      const size_t count = std::min(kPanelsAtOnce, panels - first);
      pool_.parallel_for(count, [&](size_t i, int) {
        repack_panel(matrix, first + i, weights + (first + i) * panel_bytes);
      });
      const size_t copied = matrix.bytes.size() / panels * (first + count);
      if (!file_.empty()) base::release_pages(file_.share(matrix.bytes.first(copied)));
    }
    return {format, weights, panels, refined};
  }

  base::ThreadPool& pool_;
  const kernels::LanguageKernels& kernels_;
  base::SharedBytes file_;
  std::vector<base::PageBuffer> arenas_;
  base::ByteSpan unused_;
  std::vector<ActivationGroup> activations_;
  std::vector<float> terms_;
};

class StackedPanels : public MatrixProduct {
 public:
  StackedPanels(PanelEngine& engine, std::vector<PanelMatrix> parts, size_t columns)
      : engine_(engine), parts_(std::move(parts)), columns_(columns) {}

  void multiply(const float* input, size_t tokens, float* output) override {
    engine_.multiply(parts_, columns_, input, tokens, output);
  }

 private:
  PanelEngine& engine_;
  std::vector<PanelMatrix> parts_;
  size_t columns_;
};

std::unique_ptr<MatrixProduct> PanelEngine::prepare(std::span<const Matrix> parts,
                                                    size_t sensitive_parts) {
  for (const Matrix& part : parts) {
    if (!panel_format_of(part)) return make_plain_product(pool_, parts);
  }
  std::vector<PanelMatrix> repacked;
  for (size_t i = 0; i < parts.size(); ++i)
    repacked.push_back(repack(parts[i], i < sensitive_parts));
  return std::make_unique<StackedPanels>(*this, std::move(repacked), parts.front().columns);
}

}  // namespace

std::unique_ptr<MatrixEngine> make_panel_engine(base::ThreadPool& pool,
                                                const kernels::LanguageKernels& kernels,
                                                const base::SharedBytes& file) {
  return std::make_unique<PanelEngine>(pool, kernels, file);
}

}  // namespace npuforge::llm
