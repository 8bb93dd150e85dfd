#include "targets/xdna/sim/host_core.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace npuforge::xdna {
namespace {

/// A turn ends after so many steps, or before its second call.
constexpr int kStepsPerTurn = 256;

/// A binding's loop as a flat program, with every name and address resolved.
class HostCore final : public Core {
 public:
  HostCore(const CoreBus& bus, const BoundCore& bound, std::span<const HostKernel> own)
      : tile_(bus.tile()) {
    add_loop(bus, own, bound.loop, 0);
    if (std::ranges::count(program_, Code::kAcquire, &Instruction::code) == 0)
      base::reject("it acquires no lock, so it would never wait for data");
  }

  int64_t take_turn() override {
    std::optional<int64_t> called_words;
    for (int step = 0; step < kStepsPerTurn; ++step) {
      const Instruction& instruction = program_[next_];
      switch (instruction.code) {
        case Code::kAcquire:
          if (!instruction.lock.lock->try_acquire(instruction.lock.value))
            return step + called_words.value_or(0);
          break;
        case Code::kRelease:
          instruction.lock.lock->release(instruction.lock.value);
          break;
        case Code::kLoad:
          words_[instruction.index] = base::load<uint32_t>(instruction.source);
          break;
        case Code::kCall:
          if (called_words) return step + *called_words;
          called_words = run(calls_[instruction.index]);
          break;
        case Code::kLoopEnd:
          if (Loop& loop = loops_[instruction.index]; ++loop.pass != loop.count) {
            next_ = loop.start;
            continue;
          } else {
            loop.pass = 0;
          }
          break;
      }
      ++next_;
    }
    return kStepsPerTurn + called_words.value_or(0);
  }

  LockRequest request() const override { return program_[next_].lock; }

  bool may_release(const Lock& lock) const override {
    return std::ranges::any_of(program_, [&](const Instruction& instruction) {
      return instruction.code == Code::kRelease && instruction.lock.lock == &lock;
    });
  }

 private:
  enum class Code : uint8_t { kAcquire, kRelease, kLoad, kCall, kLoopEnd };

  struct Instruction {
    Code code;
    LockRequest lock;
    size_t index = 0;  ///< of a word, a call or a loop
    const uint8_t* source = nullptr;
  };

  struct Loop {
    size_t start;
    uint64_t count;  ///< 0: for ever
    uint64_t pass = 0;
  };

  struct Call {
    std::string place;
    const KernelFunction* function;
    size_t loop;
    std::vector<std::vector<base::ByteSpan>> rings;
    std::vector<size_t> sources;  ///< of its arguments, in `words_`

    // Filled anew for each call.
    std::vector<base::ByteSpan> buffers;
    std::vector<uint32_t> arguments;
  };

  /// Returns the words of its buffers.
  int64_t run(Call& call) {
    const uint64_t pass = loops_[call.loop].pass;
    int64_t bytes = 0;
    for (size_t index = 0; index < call.rings.size(); ++index) {
      call.buffers[index] = call.rings[index][pass % call.rings[index].size()];
      bytes += std::ssize(call.buffers[index]);
    }
    for (size_t index = 0; index < call.sources.size(); ++index)
      call.arguments[index] = words_[call.sources[index]];
    base::within(call.place, [&] { (*call.function)({call.buffers, call.arguments}); });
    return bytes / kWordBytes;
  }

  void add_loop(const CoreBus& bus, std::span<const HostKernel> own,
                const std::vector<CoreStep>& steps, uint32_t count) {
    const size_t loop = loops_.size();
    loops_.push_back({program_.size(), count});
    for (const CoreStep& step : steps) {
      if (const auto* acquire = std::get_if<AcquireStep>(&step)) {
        program_.push_back({Code::kAcquire, {&bus.lock(acquire->lock), acquire->value}});
      } else if (const auto* release = std::get_if<ReleaseStep>(&step)) {
        program_.push_back({Code::kRelease, {&bus.lock(release->lock), release->value}});
      } else if (const auto* load = std::get_if<LoadStep>(&step)) {
        program_.push_back({Code::kLoad,
                            {},
                            word_of(load->variable),
                            aligned(bus, load->address, kWordBytes, kWordBytes).data()});
      } else if (const auto* call = std::get_if<CallStep>(&step)) {
        program_.push_back({Code::kCall, {}, calls_.size()});
        calls_.push_back(resolve(bus, own, *call, loop));
      } else if (const auto& repeat = std::get<RepeatStep>(step); repeat.count > 0) {
        add_loop(bus, own, repeat.steps, repeat.count);
      }
    }
    program_.push_back({Code::kLoopEnd, {}, loop});
  }

  Call resolve(const CoreBus& bus, std::span<const HostKernel> own, const CallStep& step,
               size_t loop) {
    const std::string name = base::printable(step.kernel.substr(step.kernel.find(':') + 1));
    const HostKernel* kernel = find_kernel(step.kernel, own);
    if (!kernel || !kernel->instantiate)
      base::reject(
          "it calls the kernel '{}', which is not in the library; give it to the runner as one of "
          "its `kernels`, or its .so file to --kernel",
          name);
    if (step.buffers.size() != kernel->buffers.size() ||
        step.arguments.size() != kernel->parameters.size())
      base::reject("it gives '{}' {} buffers and {} parameters, but that takes {} and {}", name,
                   step.buffers.size(), step.arguments.size(), kernel->buffers.size(),
                   kernel->parameters.size());
    KernelFunction& function = functions_[kernel];
    if (!function) function = kernel->instantiate();

    Call call{fmt::format("core {}, kernel {}", to_string(tile_), name), &function, loop};
    for (size_t index = 0; index < step.buffers.size(); ++index) {
      const BufferRing& ring = step.buffers[index];
      if (ring.addresses.empty()) base::reject("a buffer of '{}' has no address", name);
      std::vector<base::ByteSpan>& spans = call.rings.emplace_back();
      for (const uint32_t address : ring.addresses)
        spans.push_back(aligned(bus, address, ring.bytes, size_of(kernel->buffers[index].type)));
    }
    for (const CallArgument& argument : step.arguments)
      call.sources.push_back(
          std::visit([this](const auto& value) { return word_of(value); }, argument));
    call.buffers.resize(call.rings.size());
    call.arguments.resize(call.sources.size());
    return call;
  }

  static base::ByteSpan aligned(const CoreBus& bus, uint32_t address, uint32_t bytes,
                                size_t alignment) {
    if (address % alignment != 0)
      base::reject("the address {:#x} is no multiple of {}, the size of what is there", address,
                   alignment);
    return bus.memory(address, bytes);
  }

  size_t word_of(uint32_t constant) {
    words_.push_back(constant);
    return words_.size() - 1;
  }

  size_t word_of(const std::string& variable) {
    const auto [entry, is_new] = variables_.emplace(variable, words_.size());
    if (is_new) words_.push_back(0);
    return entry->second;
  }

  Tile tile_;
  std::vector<Instruction> program_;
  std::vector<Loop> loops_;
  std::vector<Call> calls_;
  std::map<const HostKernel*, KernelFunction> functions_;
  std::map<std::string, size_t> variables_;
  std::vector<uint32_t> words_;  ///< the variables and the constants
  size_t next_ = 0;
};

}  // namespace

CoreFactory host_cores(const CoreBinding& binding, std::span<const HostKernel> own) {
  return [cores = binding.cores, kernels = std::vector(own.begin(), own.end())](
             const CoreBus& bus) -> std::unique_ptr<Core> {
    const Tile tile = bus.tile();
    for (const BoundCore& core : cores)
      if (Tile{core.column, core.row} == tile)
        return std::make_unique<HostCore>(bus, core, kernels);
    base::reject("it is enabled, but the core binding has no `core {} {}`", tile.column, tile.row);
  };
}

}  // namespace npuforge::xdna
