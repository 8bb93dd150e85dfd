// Commands and damage for the tests of every format.
#pragma once

#include <vector>

#include "support/random.h"
#include "support/testing.h"
#include "targets/xdna/hw/commands.h"

namespace npuforge::xdna {

inline std::vector<Operation> operations_of(const CommandList& commands) {
  std::vector<Operation> operations;
  for (const Command& command : commands) operations.push_back(command.operation);
  return operations;
}

/// Gives `read` damaged copies of `file`. It may accept one or refuse it as bad input, nothing
/// else.
inline void expect_to_survive_damage(const std::vector<uint8_t>& file,
                                     const std::function<void(const std::vector<uint8_t>&)>& read) {
  int refusals = 0;
  test::for_all_seeds(1000, [&](test::Random& random) {
    std::vector<uint8_t> damaged = file;
    const int last = static_cast<int>(file.size()) - 1;
    for (int count = random.between(1, 4); count > 0; --count)
      damaged[random.between(0, last)] = random.one_of({0, 0xFF, 0x80, random.between(0, 255)});
    if (random.chance(0.1)) damaged.resize(random.between(0, last));
    try {
      read(damaged);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::kBadInput) << error.what();
      ++refusals;
    }
  });
  EXPECT_GT(refusals, 100);
}

}  // namespace npuforge::xdna
