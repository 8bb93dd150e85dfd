#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace npuforge::compiler {

/// A cache line, and what NPUs ask of a tensor's address.
constexpr uint64_t kTensorAlignment = 64;

/// Memory that is needed from one moment to another, both included.
struct Lifetime {
  uint64_t size = 0;
  size_t first = SIZE_MAX;
  size_t last = 0;

  void use_at(size_t moment) {
    if (moment < first) first = moment;
    if (moment > last) last = moment;
  }
  bool is_used() const { return first <= last; }
};

/// Which blocks lie inside others, as the parts of a concatenation do. At first none does.
class Nesting {
 public:
  struct Nest {
    size_t owner;
    uint64_t offset = 0;
  };

  explicit Nesting(size_t blocks);

  /// `block` must lie in no other yet. The owner may, or may come to.
  void put(size_t block, Nest nest) { nests_[block] = nest; }
  /// The owner that lies in no other, which may be the block itself.
  Nest outermost(size_t block);

 private:
  std::vector<Nest> nests_;
};

struct MemoryPlan {
  std::vector<uint64_t> offsets;  ///< one for each lifetime; of no meaning if it is never used
  uint64_t size = 0;
};

/// Places blocks in one arena so that those alive together do not overlap. An owner lives whenever
/// a block inside it does, and grows to hold that. The largest go first, which packs best. Where
/// too many are alive at once for that to be quick, they go in the order of time.
MemoryPlan plan_memory(std::vector<Lifetime> lifetimes, Nesting nesting);

}  // namespace npuforge::compiler
