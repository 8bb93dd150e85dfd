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
        pool(base::thread_count(options.threads)),
        processor(options.precise ? make_plain_engine(pool)
                                  : make_panel_engine(pool, kernels, pack.file())),
        weights(pack, options.matrix_engine != nullptr ? *options.matrix_engine : *processor),
        cache(geometry, kernels.cache_element_bytes),
        pass(geometry, weights, kernels, pool, cache),
        last_logits(geometry.vocabulary) {}

  /// Writes the logits of the last `wanted` of `more`.
  void feed(std::span<const int32_t> more, size_t wanted, float* logits) {
    check(more);
    const size_t held = tokens.size();
    const size_t total = held + more.size();
    cache.reserve(total);
    tokens.insert(tokens.end(), more.begin(), more.end());

    // Keys that were turned by the other frequencies are of no use.
    const bool is_long = !geometry.rope.long_frequencies.empty() &&
                         total > static_cast<size_t>(geometry.rope.long_after);
    const size_t start = is_long == cache_is_long ? held : cache.rewind(0);
    cache_is_long = is_long;

    try {
      for (size_t first = start; first < total; first += ForwardPass::kMostTokens) {
        const size_t end = std::min(total, first + ForwardPass::kMostTokens);
        const size_t rows = end - std::clamp(total - wanted, first, end);
        pass.run(std::span(tokens).subspan(first, end - first), first, is_long, rows, logits);
        logits += rows * geometry.vocabulary;
      }
    } catch (...) {
      rewind(start);
      throw;
    }
  }

  size_t rewind(size_t length) {
    if (length < tokens.size()) tokens.resize(cache.rewind(length));
    return tokens.size();
  }

  const Pack pack;
  const Geometry& geometry;
  const size_t context;
  const kernels::LanguageKernels& kernels;
  base::ThreadPool pool;
  const std::unique_ptr<MatrixEngine> processor;
  const Weights weights;
  Cache cache;
  ForwardPass pass;
  std::vector<int32_t> tokens;
  std::vector<float> last_logits;
  bool cache_is_long = false;

 private:
  void check(std::span<const int32_t> more) const {
    if (more.empty()) base::reject("the prompt has no tokens; give at least one");
    if (more.size() > context - tokens.size()) {
      base::reject("{} tokens do not fit in the context of {}; shorten the prompt",
                   tokens.size() + more.size(), context);
    }
    for (const int32_t token : more) {
      if (token < 0 || token >= geometry.vocabulary) {
        base::reject("token {} is not in this model's vocabulary, which runs from 0 to {}", token,
                     geometry.vocabulary - 1);
      }
    }
  }
};

Model::Model(const Pack& pack, const ModelOptions& options)
    : engine_(std::make_unique<Engine>(pack, options)) {}

Model::~Model() = default;

size_t Model::vocabulary() const { return engine_->geometry.vocabulary; }
size_t Model::context() const { return engine_->context; }
int Model::threads() const { return engine_->pool.threads(); }
std::string_view Model::kernel_set() const { return engine_->kernels.name; }
size_t Model::cache_bytes(size_t tokens) const { return engine_->cache.bytes_for(tokens); }
std::span<const int32_t> Model::tokens() const { return engine_->tokens; }
size_t Model::rewind(size_t length) { return engine_->rewind(length); }

std::span<const float> Model::feed(std::span<const int32_t> tokens) {
  engine_->feed(tokens, 1, engine_->last_logits.data());
  return engine_->last_logits;
}

void Model::feed(std::span<const int32_t> tokens, std::span<float> logits) {
  if (logits.size() != tokens.size() * vocabulary()) {
    base::reject("{} tokens have {} logits, but there is room for {}", tokens.size(),
                 tokens.size() * vocabulary(), logits.size());
  }
  engine_->feed(tokens, tokens.size(), logits.data());
}

}  // namespace npuforge::llm
