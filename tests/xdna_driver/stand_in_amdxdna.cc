#include "stand_in_amdxdna.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <deque>
#include <utility>

#include "base/arithmetic.h"
#include "npuforge/error.h"
#include "targets/xdna/vendor/pdi.h"

namespace npuforge::xdna {
namespace {

enum Type : uint32_t { kShared = 1, kHeap = 2, kInHeap = 3, kCommand = 4 };

constexpr uint64_t kHeapAddress = 0x4000000;
constexpr uint64_t kHeapBytes = 64 << 20;
constexpr uint64_t kHeapAlignment = 32 << 10;
constexpr uint64_t kNone = ~uint64_t{0};
constexpr uint32_t kContext = 1;
constexpr uint32_t kTimeline = 7;
constexpr uint32_t kDestroyContext = 0xC0086441;
constexpr uint32_t kGetInfo = 0xC0106447;
constexpr uint32_t kDestroyTimeline = 0xC00864C0;

bool is_zero(const uint8_t* bytes, size_t count) {
  return std::all_of(bytes, bytes + count, [](uint8_t byte) { return byte == 0; });
}

uint8_t* pointer_at(const uint8_t* argument, size_t offset) {
  return base::load<uint8_t*>(argument + offset);
}

struct View final : DeviceBuffer {
  explicit View(base::ByteSpan span) : memory(span) {}
  base::ByteSpan bytes() override { return memory; }
  void sync_to_device() override {}
  void sync_from_device() override {}

  base::ByteSpan memory;
};

}  // namespace

StandInAmdxdna::StandInAmdxdna(const std::string& pci_id)
    : StandInKernel(kNode, "amdxdna_accel_driver") {
  const std::string uevent = "DRIVER=amdxdna\nPCI_CLASS=118000\nPCI_ID=1022:" + pci_id + "\n";
  files["/sys/bus/pci/devices/0000:00:00.0/uevent"] = "PCI_CLASS=60000\nPCI_ID=1022:14E8\n";
  files["/sys/bus/pci/devices/0000:c5:00.1/uevent"] = uevent;
  files["/sys/class/accel/accel0/device/uevent"] = uevent;
}

StandInAmdxdna::~StandInAmdxdna() {
  EXPECT_FALSE(context_) << "a context is left";
  EXPECT_FALSE(has_timeline_) << "a sync object is left";
}

int StandInAmdxdna::driver_ioctl(uint32_t request, uint8_t* argument) {
  switch (request) {
    case 0xC0386440:
      return create_context(argument);
    case kDestroyContext:
      if (!context_ || u64(argument, 0) != kContext) return refuse("DESTROY_HWCTX needs a context");
      context_.reset();
      return 0;
    case 0xC0186442:
      return configure_context(argument);
    case 0xC0206443:
      return create_buffer(argument);
    case 0xC0306444:
      return describe_buffer(argument);
    case 0xC0186445:
      return sync_buffer(argument);
    case 0xC0386446:
      return execute(argument);
    case kGetInfo:
      if (u32(argument, 0) != 8 || u32(argument, 4) != 16)
        return refuse("GET_INFO of the firmware");
      base::store(pointer_at(argument, 8), std::array<uint32_t, 4>{1, 5, 2, 380});
      return 0;
    case kDestroyTimeline:
      if (!has_timeline_ || u64(argument, 0) != kTimeline)
        return refuse("SYNCOBJ_DESTROY needs one");
      has_timeline_ = false;
      return 0;
    case 0xC02864CA:
    case 0xC03064CA:  // newer headers append a deadline
      return wait(argument);
    default:
      return refuse("there is no such request");
  }
}

void StandInAmdxdna::freed(const uint8_t* argument) {
  const uint32_t handle = u32(argument, 0);
  if (context_ && (context_->pending || handle == heap_ || handle == context_->pdi))
    refuse("memory must outlive the context and the command that use it");
  if (handle == heap_) heap_used_ = heap_ = 0;
  buffers_.erase(handle);
  flushed_.erase(handle);
}

bool StandInAmdxdna::failed(uint32_t request, const uint8_t* /*argument*/) {
  // Nothing can name these two any more, and closing the file destroys them.
  if (request == kDestroyContext) context_.reset();
  if (request == kDestroyTimeline) has_timeline_ = false;
  return request != kDestroyContext && request != kDestroyTimeline && request != kGetInfo;
}

int StandInAmdxdna::create_buffer(uint8_t* argument) {
  Buffer buffer{u32(argument, 24), base::round_up(u64(argument, 16), 4096)};
  if (!is_zero(argument, 16) || buffer.size == 0 || buffer.type < kShared || buffer.type > kCommand)
    return refuse("CREATE_BO needs a type and a size, and no flags");
  if (buffer.type == kHeap && (heap_ != 0 || buffer.size != kHeapBytes))
    return refuse("there is one heap, of 64 MiB");
  if (buffer.type == kInHeap) {
    if (heap_ == 0 || !is_aligned(*find_object(heap_))) return refuse("the heap is not mapped");
    buffer.heap_offset = base::round_up(heap_used_, kHeapAlignment);
    heap_used_ = buffer.heap_offset + buffer.size;
    if (heap_used_ > kHeapBytes) return -ENOSPC;
  }
  const uint32_t handle = create_object(buffer.type == kInHeap ? 0 : buffer.size);
  if (buffer.type == kHeap) heap_ = handle;
  buffers_[handle] = buffer;
  base::store(argument + 28, handle);
  return 0;
}

int StandInAmdxdna::describe_buffer(uint8_t* argument) {
  const uint32_t handle = u32(argument, 16);
  if (!is_zero(argument, 16) || u32(argument, 20) != 0 || !buffers_.contains(handle))
    return refuse("GET_BO_INFO needs a handle, and zeros");
  const bool has_address =
      has_type(handle, kHeap) || has_type(handle, kInHeap) || translates_addresses;
  base::store(argument + 24, has_type(handle, kInHeap) ? kNone : map_offset(handle));
  base::store(argument + 32, kNone);
  base::store(argument + 40, has_address ? address_of(handle) : kNone);
  return 0;
}

int StandInAmdxdna::sync_buffer(const uint8_t* argument) {
  const uint32_t handle = u32(argument, 0);
  if (u32(argument, 4) != 0) return refuse("only a debug buffer can be synced from the device");
  const uint64_t offset = u64(argument, 8);
  const uint64_t size = u64(argument, 16);
  if (!buffers_.contains(handle) || !base::fits(offset, size, buffers_[handle].size))
    return refuse("SYNC_BO needs a range of a buffer");
  Object& object = *find_object(has_type(handle, kInHeap) ? heap_ : handle);
  std::vector<uint8_t>& flushed = flushed_[handle];
  flushed.resize(buffers_[handle].size);
  for (uint64_t i = offset; i < offset + size; ++i) {
    const uint64_t at = buffers_[handle].heap_offset + i;
    if (object.for_processor[at] != flushed[i]) object.for_device[at] = object.for_processor[at];
    flushed[i] = object.for_processor[at] = object.for_device[at];
  }
  return 0;
}

int StandInAmdxdna::create_context(uint8_t* argument) {
  const uint32_t tiles = u32(argument, 36);
  if (!is_zero(argument, 16) || !is_zero(pointer_at(argument, 16), 24) ||
      !is_zero(argument + 24, 8))
    return refuse("CREATE_HWCTX needs readable hints, and zeros");
  if (heap_ == 0 || !is_aligned(*find_object(heap_))) return refuse("a context needs the heap");
  if (u32(argument, 32) != 2048 || tiles == 0 || tiles % 4 != 0 || context_)
    return refuse("a context needs the partition's operations per cycle, and whole columns");
  if (tiles > 20) return -EINVAL;
  context_ = Context{static_cast<int>(tiles / 4)};
  has_timeline_ = true;
  ++contexts_made;
  base::store(argument + 48, kContext);
  base::store(argument + 52, kTimeline);
  return 0;
}

int StandInAmdxdna::configure_context(const uint8_t* argument) {
  if (!context_ || context_->pdi != 0 || u64(argument, 0) != kContext || u64(argument, 16) != 16)
    return refuse("CONFIG_HWCTX sets a context's compute units, once");
  const uint8_t* units = pointer_at(argument, 8);
  if (u64(units, 0) != 1 || !has_type(u32(units, 8), kInHeap) || !is_zero(units + 13, 3))
    return refuse("a compute unit is a PDI in the heap");
  context_->pdi = u32(units, 8);
  last_functional = units[12];
  context_->array =
      make_simulator(configuration_of_pdi(memory_of(context_->pdi)), context_->columns, cores);
  return 0;
}

int StandInAmdxdna::execute(uint8_t* argument) {
  const auto command = static_cast<uint32_t>(u64(argument, 24));
  if (!is_zero(argument, 16) || u64(argument, 16) != kContext || !context_ || !context_->array)
    return refuse("EXEC_CMD needs a configured context");
  if (u32(argument, 40) != 1 || !has_type(command, kCommand) || u32(argument, 44) == 0)
    return refuse("EXEC_CMD needs one command and its objects");
  const auto handles =
      base::values_of<uint32_t>({pointer_at(argument, 32), u32(argument, 44) * sizeof(uint32_t)});
  context_->pending = [=, this] { run(command, handles); };
  base::store(argument + 48, context_->submitted++);
  return 0;
}

int StandInAmdxdna::wait(const uint8_t* argument) {
  const std::chrono::nanoseconds deadline(u64(argument, 16));
  if (!context_ || !context_->pending || u32(pointer_at(argument, 0), 0) != kTimeline ||
      u64(pointer_at(argument, 8), 0) != context_->submitted - 1 || u32(argument, 24) != 1)
    return refuse("a wait needs the context's timeline and the command's point");
  if (deadline < std::chrono::steady_clock::now().time_since_epoch())
    return refuse("a wait's timeout is an absolute time");
  if (hangs) return -ETIME;
  std::exchange(context_->pending, nullptr)();
  return 0;
}

void StandInAmdxdna::run(uint32_t command, const std::vector<uint32_t>& handles) {
  uint8_t* packet = find_object(command)->for_processor.data();
  last_header = u32(packet, 0);
  const auto memory_at = [&](uint64_t address) {
    for (const uint32_t handle : handles)
      if (address_of(handle) == address) return memory_of(handle);
    throw Error(Error::Kind::kFailure, "an address is in none of the command's objects");
  };
  // The firmware's function 0 takes an opcode and a transaction, and 1 takes a .seq.
  const bool has_opcode = last_functional == 0;
  const uint8_t* arguments = packet + (has_opcode ? 16 : 8);
  const uint8_t* end = packet + 4 + (last_header >> 12 & 0x7FF) * 4;
  if (u32(packet, 4) != 1 || (has_opcode && u64(packet, 8) != 3)) refuse("a unit and its opcode");
  uint32_t state = 4;
  try {
    const auto sequence = base::values_of<uint32_t>(
        memory_at(u64(arguments, 0)).first(u32(arguments, 8) * size_t{4}));
    std::deque<View> views;
    std::vector<DeviceBuffer*> buffers;
    for (const uint8_t* at = arguments + (has_opcode ? 12 : 16); at < end && u64(at, 0) != 0;
         at += 8)
      buffers.push_back(&views.emplace_back(memory_at(u64(at, 0))));
    context_->array->call(sequence, buffers);
  } catch (const Error&) {
    state = 8;
  }
  base::store(packet, (last_header & ~0xFU) | state);
}

bool StandInAmdxdna::has_type(uint32_t handle, uint32_t type) const {
  return buffers_.contains(handle) && buffers_.at(handle).type == type;
}

uint64_t StandInAmdxdna::address_of(uint32_t handle) {
  if (has_type(handle, kHeap) || has_type(handle, kInHeap))
    return kHeapAddress + buffers_[handle].heap_offset;
  if (translates_addresses) return uint64_t{handle} << 36;
  return reinterpret_cast<uintptr_t>(find_object(handle)->for_processor.data());
}

base::ByteSpan StandInAmdxdna::memory_of(uint32_t handle) {
  const Buffer& buffer = buffers_.at(handle);
  return find_object(buffer.type == kInHeap ? heap_ : handle)
      ->for_device.subspan(buffer.heap_offset, buffer.size);
}

}  // namespace npuforge::xdna
