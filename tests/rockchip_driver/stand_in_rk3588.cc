#include "stand_in_rk3588.h"

#include <cstring>

#include "support/allocation_counter.h"

namespace npuforge::rockchip {
namespace {

bool copy_if_different(base::ByteView from, base::ByteSpan to) {
  if (std::memcmp(from.data(), to.data(), to.size()) == 0) return false;
  std::memcpy(to.data(), from.data(), to.size());
  return true;
}

}  // namespace

StandInRk3588::StandInRk3588(std::string node, std::string driver, uint32_t free_request,
                             uint64_t first_address)
    : StandInKernel(std::move(node), std::move(driver), free_request), addresses_(first_address) {}

size_t StandInRk3588::driver_allocations() const {
  return test::allocation_count() - own_allocations_;
}

int StandInRk3588::ioctl(int file, uint32_t request, void* argument) {
  const size_t before = test::allocation_count();
  const int result = StandInKernel::ioctl(file, request, argument);
  own_allocations_ += test::allocation_count() - before;
  return result;
}

uint32_t StandInRk3588::create_buffer(uint64_t size) {
  const uint32_t handle = create_object(size);
  placements_[handle] = {addresses_.allocate(size), size};
  return handle;
}

void StandInRk3588::freed(const uint8_t* argument) {
  const auto [address, size] = placements_.extract(u32(argument, 0)).mapped();
  addresses_.release(address, size);
}

runtime::Region StandInRk3588::region(uint32_t handle, bool writable) {
  Object& object = *find_object(handle);
  return {placements_.at(handle).address, object.for_device, writable, &object.writes};
}

void StandInRk3588::copy_to_processor(Object& object) {
  copy_if_different(object.for_device, object.for_processor);
}

void StandInRk3588::copy_to_device(Object& object) {
  if (copy_if_different(object.for_processor, object.for_device)) ++object.writes;
}

std::optional<StandInRk3588::Ending> StandInRk3588::run_task(
    int core, uint64_t address, uint64_t pairs, const runtime::SimulatedMemory& memory) {
  uint8_t* commands = memory.readable(address, 16 * pairs, "a task").from(address).data();
  const auto word = [&](uint64_t index) { return u64(commands, 8 * index); };
  // A task of odd length is fetched with one word that is not its own.
  uint64_t count = 2 * pairs;
  if (word(count - 2) >> 48 == 0x0081) --count;
  if (count < 4 || word(count - 1) >> 48 != 0x0081) return std::nullopt;

  Ending ending{word(count - 4), word(count - 3), static_cast<uint32_t>(word(count - 1) >> 16)};
  for (uint64_t index = 0; index < count; ++index)
    ending.loaded_table |= (word(index) & 0x2'0000'FFFF) == 0x2'0000'4100;
  const auto invert = [&] {
    for (uint64_t index = 0; index < count; ++index) {
      const auto bits = inverted_bits.find(static_cast<uint16_t>(word(index)));
      if (bits != inverted_bits.end())
        base::store(commands + 8 * index, word(index) ^ uint64_t{bits->second} << 16);
    }
  };
  invert();
  npu_.run_task(core, address, count, memory);
  invert();
  return ending;
}

}  // namespace npuforge::rockchip
