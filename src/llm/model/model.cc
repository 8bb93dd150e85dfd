#include "llm/model/model.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "llm/model/forward_pass.h"

namespace npuforge::llm {
namespace {

size_t context_of(const Geometry& geometry, size_t requested) {
  const size_t trained = geometry.context;
  if (requested > trained) {
    base::reject("a context of {} tokens is more than the {} that this model was made for",
                 requested, trained);
  }
  return requested != 0 ? requested : trained;
}

}  // namespace

class Model::Engine {
 public:
  Engine(Pack source, const ModelOptions& options)
      : pack(std::move(source)),
        geometry(pack.geometry()),
        context(context_of(geometry, options.context)),
        kernels(options.precise ? kernels::kPreciseLanguageKernels
                                : kernels::default_language_kernels()),
        own_pool(options.pool != nullptr ? 1 : base::thread_count(options.threads)),
        pool(options.pool != nullptr ? *options.pool : own_pool),
        processor(options.precise ? make_plain_engine(pool)
                                  : make_panel_engine(pool, kernels, pack.file())),
        weights(pack, options.matrix_engine != nullptr ? *options.matrix_engine : *processor),
        cache(geometry, kernels.cache_element_bytes),
        pass(geometry, weights, kernels, pool, cache),
        last_logits(geometry.vocabulary) {}

  /// Writes the logits of the last `wanted` of `more`.
  void feed(std::span<const int32_t> more, size_t wanted, float* logits) {
    const size_t held = tokens.size();
    const size_t total = held + more.size();
    cache.reserve(total);
    tokens.insert(tokens.end(), more.begin(), more.end());

    // Keys that were turned by the other frequencies are of no use.
    const bool turns_long = is_long(std::max(total, planned_));
    const size_t start = turns_long == cache_is_long_ ? held : cache.rewind(0);
    cache_is_long_ = turns_long;

    try {
      for (size_t first = start; first < total; first += ForwardPass::kMostTokens) {
        const size_t end = std::min(total, first + ForwardPass::kMostTokens);
        const size_t rows = end - std::clamp(total - wanted, first, end);
        pass.run(std::span(tokens).subspan(first, end - first), first, turns_long, rows, logits);
        logits += rows * geometry.vocabulary;
      }
    } catch (...) {
      rewind(start, 0);
      throw;
    }
  }

  size_t rewind(size_t length, size_t planned) {
    planned_ = planned;
    if (planned != 0 && is_long(planned) != cache_is_long_) length = 0;
    if (length < tokens.size()) tokens.resize(cache.rewind(length));
    return tokens.size();
  }

  const Pack pack;
  const Geometry& geometry;
  const size_t context;
  const kernels::LanguageKernels& kernels;
  base::ThreadPool own_pool;
  base::ThreadPool& pool;
  const std::unique_ptr<MatrixEngine> processor;
  const Weights weights;
  Cache cache;
  ForwardPass pass;
  std::vector<int32_t> tokens;
  std::vector<float> last_logits;

 private:
  bool is_long(size_t length) const {
    return !geometry.rope.long_frequencies.empty() &&
           length > static_cast<size_t>(geometry.rope.long_after);
  }

  size_t planned_ = 0;
  bool cache_is_long_ = false;
};

Model::Model(const Pack& pack, const ModelOptions& options)
    : engine_(std::make_unique<Engine>(pack, options)) {}

Model::~Model() = default;

size_t Model::vocabulary() const { return engine_->geometry.vocabulary; }
size_t Model::context() const { return engine_->context; }
int Model::threads() const { return engine_->pool.threads(); }
std::string_view Model::kernel_set() const { return engine_->kernels.name; }
std::span<const int32_t> Model::tokens() const { return engine_->tokens; }
size_t Model::rewind(size_t length, size_t planned) { return engine_->rewind(length, planned); }

void Model::validate(std::span<const int32_t> tokens, size_t held) const {
  if (tokens.empty()) base::reject("the prompt is empty");
  if (held + tokens.size() > context()) {
    base::reject("the prompt has {} tokens, and the context holds {}; shorten it",
                 held + tokens.size(), context());
  }
  for (const int32_t token : tokens) {
    if (token < 0 || static_cast<size_t>(token) >= vocabulary()) {
      base::reject("the prompt has token {}, and the vocabulary goes from 0 to {}", token,
                   vocabulary() - 1);
    }
  }
}

std::span<const float> Model::feed(std::span<const int32_t> tokens) {
  validate(tokens, engine_->tokens.size());
  engine_->feed(tokens, 1, engine_->last_logits.data());
  return engine_->last_logits;
}

void Model::feed(std::span<const int32_t> tokens, std::span<float> logits) {
  if (logits.size() != tokens.size() * vocabulary()) {
    base::reject("{} tokens have {} logits, but there is room for {}", tokens.size(),
                 tokens.size() * vocabulary(), logits.size());
  }
  validate(tokens, engine_->tokens.size());
  engine_->feed(tokens, tokens.size(), logits.data());
}

}  // namespace npuforge::llm
