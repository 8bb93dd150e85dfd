#include "kernels/testing/cases.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/red_zone.h"
#include "support/allocation_counter.h"
#include "support/testing.h"

namespace npuforge::kernels {
namespace {

using numeric::Rescale;
using numeric::Rounding;

constexpr uint8_t kCanary = 0xA5;

Rounding random_integer_rounding(test::Random& random) {
  return random.one_of({Rounding::kHalfUp, Rounding::kDouble});
}

WindowAxis common_axis(test::Random& random, int32_t largest) {
  WindowAxis axis{.input = random_size(random, largest),
                  .taps = random.one_of({1, 2, 3, 3, 3, 5}),
                  .stride = random.one_of({1, 1, 2})};
  axis.output = base::ceil_div(axis.input, axis.stride);
  axis.pad_before = random.between(0, axis.taps / 2);
  return axis;
}

WindowAxis odd_axis(test::Random& random, int32_t largest) {
  WindowAxis axis{.input = random_size(random, largest),
                  .output = random_size(random, largest),
                  .taps = random.between(1, 5),
                  .stride = random.between(1, 4),
                  .dilation = random.one_of({1, 1, 2, 3}),
                  .pad_before = random.between(-3, 8)};
  if (random.chance(0.1)) axis.stride = random.one_of({50, 1 << 20, INT32_MAX});
  if (random.chance(0.1)) axis.dilation = random.one_of({50, 1 << 20, INT32_MAX});
  if (random.chance(0.15)) {
    axis.pad_before = random.one_of({axis.stride, axis.dilation, INT32_MAX, INT32_MIN});
  }
  return axis;
}

/// The rest of its last page must still be zero, unless AddressSanitizer watches that.
bool nothing_follows_scratch(const Workspace& workspace) {
  if (base::kRedZoneBytes != 0) return true;
  const uint8_t* first = workspace.scratch(0);
  const size_t size = workspace.scratch(workspace.threads()) - first;
  return std::all_of(first + size, first + base::round_up(size, sysconf(_SC_PAGESIZE)),
                     [](uint8_t byte) { return byte == 0; });
}

}  // namespace

int32_t random_size(test::Random& random, int32_t largest) {
  if (largest <= 10 || random.chance(0.4)) return random.between(1, std::min(largest, 10));
  const int32_t multiple = largest >= 16 ? random.one_of({8, 16}) : 8;
  return std::min(multiple * random.between(1, largest / multiple) + random.between(-1, 1),
                  largest);
}

int32_t extreme_int32(test::Random& random) {
  const int32_t small = random.between(0, 300);
  const auto any = static_cast<int32_t>(random.magnitude(1, 2e9));
  return random.one_of({INT32_MIN + small, INT32_MAX - small, any, -any, 0});
}

ByteEncoding random_encoding(test::Random& random) {
  const ElementType type = random.one_of({ElementType::kUint8, ElementType::kInt8});
  return {type, numeric::lowest_8_bit(type) + random.one_of({0, 255, 128, random.between(0, 255)})};
}

Rescale extreme_rescale(test::Random& random, Rounding rounding) {
  const int32_t power = 1 << random.between(0, 30);
  const auto any = static_cast<int32_t>(random.magnitude(1, 2e9));
  return {random.one_of({0, 1, INT32_MAX, power, power - 1, any, any}),
          random.one_of({1, 30, 31, 32, 33, 62, random.between(1, 62), random.between(1, 62)}),
          rounding};
}

Epilogue random_epilogue(test::Random& random, size_t channels, double typical_sum) {
  const ByteEncoding output = random_encoding(random);
  const int32_t lowest = numeric::lowest_8_bit(output.type);
  Epilogue epilogue{.zero_point = output.zero_point, .min = lowest, .max = lowest + 255};
  if (random.chance(0.4))
    epilogue.min = random.one_of({output.zero_point, lowest + random.between(0, 255)});
  if (random.chance(0.3)) epilogue.max = random.between(epilogue.min, epilogue.max);

  const Rounding shared =
      random.chance(0.05) ? Rounding::kFloat64 : random_integer_rounding(random);
  const bool mixed = random.chance(0.1);
  const bool extreme = shared != Rounding::kFloat64 && random.chance(0.15);
  epilogue.rescales.resize(random.chance(0.5) ? 1 : channels);
  for (Rescale& rescale : epilogue.rescales) {
    const Rounding rounding = mixed ? random_integer_rounding(random) : shared;
    rescale = extreme ? extreme_rescale(random, rounding)
                      : Rescale::from_factor(random.magnitude(20, 200) / typical_sum, rounding);
  }
  return epilogue;
}

Window random_window(test::Random& random, int32_t largest_side) {
  if (random.chance(0.25)) {
    const int32_t height = random_size(random, largest_side);
    const int32_t width = random_size(random, largest_side);
    return {{height, height}, {width, width}};
  }
  const auto axis = random.chance(0.5) ? common_axis : odd_axis;
  return {axis(random, largest_side), axis(random, largest_side)};
}

GuardedBytes::GuardedBytes(const std::vector<uint8_t>& bytes, bool guard_after) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t room = base::round_up(bytes.size() + 64, page);
  pages_ = base::PageBuffer(room + page);
  uint8_t* first = pages_.data() + (guard_after ? 0 : page);
  EXPECT_EQ(mprotect(guard_after ? first + room : pages_.data(), page, PROT_NONE), 0);
  const size_t margin = room - bytes.size();
  data_ = guard_after ? first + margin : first;
  margin_ = {guard_after ? first : first + bytes.size(), margin};
  std::ranges::fill(margin_, kCanary);
  std::ranges::copy(bytes, data_);
}

bool GuardedBytes::margin_is_intact() const {
  return std::ranges::all_of(margin_, [](uint8_t byte) { return byte == kCanary; });
}

void expect_same_as_twin(test::Random& random, const std::vector<size_t>& input_sizes,
                         size_t output_size, const Run& twin,
                         const std::function<Run(Workspace&, InstructionSet)>& make) {
  const bool guard_after = random.chance(0.7);
  std::vector<GuardedBytes> guarded;
  Inputs inputs;
  for (const size_t size : input_sizes) {
    guarded.emplace_back(random.bytes(size), guard_after);
    inputs.push_back(guarded.back().data());
  }
  const std::vector<uint8_t> before = random.bytes(output_size);
  std::vector<uint8_t> expected = before;
  twin(inputs, expected.data());

  for (const InstructionSet set : supported_instruction_sets()) {
    for (const int threads : {1, random.between(2, 3)}) {
      SCOPED_TRACE(testing::Message() << name_of(set) << ", threads: " << threads);
      Workspace workspace(threads);
      const Run run = make(workspace, set);
      // The scratch of one worker ends where the next begins. It holds what other kernels left.
      std::fill(workspace.scratch(0), workspace.scratch(threads), kCanary);
      const GuardedBytes output(before, guard_after);
      const size_t allocations = test::allocation_count();
      run(inputs, output.data());
      ASSERT_EQ(test::allocation_count(), allocations);
      const size_t same =
          std::mismatch(expected.begin(), expected.end(), output.data()).first - expected.begin();
      ASSERT_EQ(same, output_size) << "is the first byte that differs";
      ASSERT_TRUE(output.margin_is_intact());
      ASSERT_TRUE(nothing_follows_scratch(workspace));
    }
  }
}

}  // namespace npuforge::kernels
