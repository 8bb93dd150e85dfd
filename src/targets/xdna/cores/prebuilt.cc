// Each application is a set of FIFOs, whose buffers lie one after another in a tile's memory, and
// of stages between them. So the two resolutions differ only in the width of a line.
#include "targets/xdna/cores/prebuilt.h"

#include <fmt/core.h>

#include "targets/xdna/hw/array.h"

namespace npuforge::xdna {
namespace {

using enum ElementType;
using Steps = std::vector<CoreStep>;
using Arguments = std::vector<CallArgument>;

constexpr uint32_t kStackBytes = 0x400;
constexpr uint32_t kRgba = 4;
constexpr uint32_t kWhite = 255;
// Types of `prebuilt_threshold`, by what becomes of a pixel above the limit.
constexpr uint32_t kAboveToWhite = 1;
constexpr uint32_t kAboveToZero = 3;

struct Frame {
  uint32_t width;
  uint32_t height;
};

/// One lock counts its free buffers, and the next one its full buffers.
struct Fifo {
  BufferRing ring;
  int free_lock;

  int full_lock() const { return free_lock + 1; }

  /// As the core above its tile sees it.
  Fifo from_above() const {
    Fifo seen{ring, free_lock - core_lock(Window::kOwn, 0) + core_lock(Window::kSouth, 0)};
    for (uint32_t& address : seen.ring.addresses)
      address = core_address(Window::kSouth, address - core_address(Window::kOwn, 0));
    return seen;
  }
};

/// Collects one core's buffers, in the order of their addresses, and its steps.
class CoreWriter {
 public:
  CoreWriter(CoreBinding& binding, int row) : binding_(binding), index_(binding.cores.size()) {
    binding.cores.push_back({0, row});
  }

  Fifo fifo(int depth, uint32_t bytes, int lock) {
    Fifo made{{{}, bytes}, core_lock(Window::kOwn, lock)};
    for (int index = 0; index < depth; ++index) made.ring.addresses.push_back(take(bytes));
    return made;
  }

  /// The next word of memory is a run-time parameter.
  LoadStep word(const std::string& name) { return {name, take(kWordBytes)}; }

  /// The same, for an application without a side JSON to name it.
  LoadStep word(const std::string& kernel, const std::string& name, ElementType type) {
    const LoadStep load = word(name);
    core().parameters.push_back({kernel, name, type, load.address});
    return load;
  }

  void add(const Steps& steps) {
    core().loop.insert(core().loop.end(), steps.begin(), steps.end());
  }

  /// Takes a buffer of each FIFO, loads, calls, and hands the buffers on.
  void stage(const std::string& kernel, const std::vector<Fifo>& inputs, const Fifo& output,
             const Arguments& arguments, const Steps& loads = {}) {
    CallStep call{kernel, {}, arguments};
    for (const Fifo& input : inputs) {
      add({AcquireStep{input.full_lock()}});
      call.buffers.push_back(input.ring);
    }
    call.buffers.push_back(output.ring);
    add({AcquireStep{output.free_lock}});
    add(loads);
    add({call});
    for (const Fifo& input : inputs) add({ReleaseStep{input.free_lock}});
    add({ReleaseStep{output.full_lock()}});
  }

 private:
  BoundCore& core() { return binding_.cores[index_]; }

  uint32_t take(uint32_t bytes) {
    used_ += bytes;
    return core_address(Window::kOwn, used_ - bytes);
  }

  CoreBinding& binding_;
  size_t index_;
  uint32_t used_ = kStackBytes;
};

CoreBinding with_frames(Frame frame, uint32_t output_channels) {
  const auto shape = [&](uint32_t channels) {
    return std::vector<int32_t>{static_cast<int32_t>(frame.height),
                                static_cast<int32_t>(frame.width), static_cast<int32_t>(channels)};
  };
  return {{{"in", false, kUint8, shape(kRgba)}, {"out", true, kUint8, shape(output_channels)}}};
}

/// The first core of most pipelines. Returns its output.
Fifo convert_rgba(CoreBinding& binding, Frame frame, bool to_hue, int depth) {
  CoreWriter core(binding, 2);
  const Fifo in = core.fifo(2, kRgba * frame.width, 0);
  Fifo out = core.fifo(depth, frame.width, 2);
  core.stage(to_hue ? "rgba2hue" : "rgba2gray", {in}, out, {in.ring.bytes});
  return out;
}

CoreBinding color_threshold(Frame frame, int cores, uint32_t block_bytes) {
  CoreBinding binding = with_frames(frame, kRgba);
  for (int index = 0; index < cores; ++index) {
    CoreWriter core(binding, kFirstComputeRow + index);
    const Fifo out = core.fifo(2, block_bytes, 2);
    const Fifo in = core.fifo(2, block_bytes, 0);
    core.stage(
        "prebuilt_threshold_rgba", {in}, out,
        {block_bytes, "red", "green", "blue", "alpha", kWhite, kWhite, kWhite, kWhite, "type"},
        {core.word("red"), core.word("green"), core.word("blue"), core.word("alpha"),
         core.word("type")});
  }
  return binding;
}

CoreBinding color_threshold_v1(Frame frame) { return color_threshold(frame, 1, 2560); }

CoreBinding color_threshold_v2(Frame frame) {
  return color_threshold(frame, kComputeRows, kRgba * frame.width / 2);
}

/// Marks the hues above `low` and up to `high`. Returns its output.
Fifo select_hues(CoreBinding& binding, Frame frame, int row) {
  CoreWriter core(binding, row);
  Fifo out = core.fifo(2, frame.width, 4);
  const Fifo capped = core.fifo(1, frame.width, 2);
  const Fifo in = core.fifo(2, frame.width, 0);
  core.stage("prebuilt_threshold", {in}, capped, {frame.width, "high", kWhite, kAboveToZero},
             {core.word("high"), core.word("low")});
  core.stage("prebuilt_threshold", {capped}, out, {frame.width, "low", kWhite, kAboveToWhite});
  return out;
}

CoreBinding color_detect(Frame frame) {
  CoreBinding binding = with_frames(frame, kRgba);
  convert_rgba(binding, frame, true, 2);
  select_hues(binding, frame, 3);
  const Fifo second = select_hues(binding, frame, 4).from_above();

  CoreWriter core(binding, 5);
  const uint32_t line = kRgba * frame.width;
  const Fifo mask = core.fifo(1, line, 8);
  const Fifo out = core.fifo(2, line, 2);
  const Fifo in = core.fifo(frame.height == 720 ? 6 : 2, line, 0);
  const Fifo either = core.fifo(1, frame.width, 6);
  const Fifo first = core.fifo(2, frame.width, 4);
  core.stage("bitwiseOr", {first, second}, either, {frame.width});
  core.stage("gray2rgba", {either}, mask, {frame.width});
  core.stage("bitwiseand", {mask, in}, out, {line});
  return binding;
}

/// The ring as it looks `passes` later.
BufferRing turned(const Fifo& fifo, uint32_t passes) {
  BufferRing ring = fifo.ring;
  for (size_t index = 0; index < ring.addresses.size(); ++index)
    ring.addresses[index] = fifo.ring.addresses[(index + passes) % ring.addresses.size()];
  return ring;
}

/// A window of three lines slides over a frame, whose top and bottom lines count twice. Returns its
/// output.
Fifo filter_frame(CoreBinding& binding, Frame frame, const Fifo& in) {
  CoreWriter core(binding, 3);
  Fifo out = core.fifo(2, frame.width, 0);
  Arguments arguments{frame.width};
  for (int tap = 0; tap < 9; ++tap) {
    const LoadStep load = core.word(fmt::format("w{}{}", tap / 3, tap % 3));
    core.add({load});
    arguments.emplace_back(load.variable);
  }
  const auto filter = [&](uint32_t top, uint32_t middle, uint32_t bottom, bool slides) {
    CallStep call{"filter2d_lines",
                  {turned(in, top), turned(in, middle), turned(in, bottom), turned(out, middle)},
                  arguments};
    if (!slides)
      for (BufferRing& ring : call.buffers) ring.addresses.resize(1);
    return call;
  };
  const AcquireStep take_output{out.free_lock};
  const ReleaseStep give_output{out.full_lock()};
  const uint32_t last = frame.height - 1;
  core.add({AcquireStep{in.full_lock(), -2}, take_output, filter(0, 0, 1, false), give_output});
  core.add({RepeatStep{frame.height - 2,
                       {AcquireStep{in.full_lock()}, take_output, filter(0, 1, 2, true),
                        ReleaseStep{in.free_lock}, give_output}}});
  core.add({take_output, filter(last - 1, last, last, false), ReleaseStep{in.free_lock, 2},
            give_output});
  return out;
}

CoreBinding edge_detect(Frame frame) {
  CoreBinding binding = with_frames(frame, kRgba);
  const Fifo gray = convert_rgba(binding, frame, false, 4).from_above();
  const Fifo filtered = filter_frame(binding, frame, gray).from_above();

  CoreWriter threshold(binding, 4);
  const Fifo edges = threshold.fifo(2, frame.width, 0);
  threshold.add({threshold.word("limit")});
  threshold.stage("prebuilt_threshold", {filtered}, edges,
                  {frame.width, "limit", kWhite, kAboveToWhite});

  CoreWriter core(binding, 5);
  const uint32_t line = kRgba * frame.width;
  const Fifo coloured = core.fifo(1, line, 4);
  const Fifo out = core.fifo(2, line, 2);
  const Fifo in = core.fifo(frame.height == 720 ? 7 : 2, line, 0);
  core.stage("gray2rgba", {edges.from_above()}, coloured, {frame.width});
  core.stage("addWeighted", {coloured, in}, out, {line, "alpha", "beta", "gamma"},
             {core.word("alpha"), core.word("beta"), core.word("gamma")});
  return binding;
}

Steps sum_parameters(CoreWriter& core, const std::string& kernel) {
  return {core.word(kernel, "alpha", kInt16), core.word(kernel, "beta", kInt16),
          core.word(kernel, "gamma", kUint8)};
}

void denoise_threshold(CoreWriter& core, const std::string& kernel, const Fifo& in,
                       const Fifo& out) {
  core.stage("prebuilt_threshold", {in}, out,
             {in.ring.bytes, "thresholdValue", "maxValue", "thresholdMode"},
             {core.word(kernel, "thresholdValue", kUint8),
              core.word(kernel, "thresholdMode", kUint8), core.word(kernel, "maxValue", kUint8)});
}

CoreBinding denoise_task_parallel(Frame frame) {
  CoreBinding binding = with_frames(frame, 1);
  convert_rgba(binding, frame, false, 2);

  CoreWriter median(binding, 3);
  const Fifo smooth = median.fifo(2, frame.width, 2);
  median.stage("median", {median.fifo(2, frame.width, 0)}, smooth, {frame.width});

  CoreWriter adder(binding, 4);
  const Fifo sum = adder.fifo(2, frame.width, 2);
  const Fifo gray = adder.fifo(4, frame.width, 0);
  adder.stage("addWeighted", {gray, smooth.from_above()}, sum,
              {frame.width, "alpha", "beta", "gamma"}, sum_parameters(adder, "addWeighted_0"));

  CoreWriter threshold(binding, 5);
  denoise_threshold(threshold, "threshold_0", sum.from_above(), threshold.fifo(2, frame.width, 0));
  return binding;
}

CoreBinding denoise_data_parallel(Frame frame) {
  CoreBinding binding = with_frames(frame, 1);
  for (int index = 0; index < kComputeRows; ++index) {
    CoreWriter core(binding, kFirstComputeRow + index);
    const std::string name = fmt::format("denoise_{}", index);
    const Fifo in = core.fifo(2, kRgba * frame.width, 0);
    const Fifo sum = core.fifo(1, frame.width, 8);
    const Fifo smooth = core.fifo(1, frame.width, 6);
    const Fifo gray = core.fifo(1, frame.width, 4);
    const Fifo out = core.fifo(2, frame.width, 2);
    core.stage("rgba2gray", {in}, gray, {in.ring.bytes});
    // The gray line is held over two calls.
    core.add({AcquireStep{gray.full_lock()}, AcquireStep{smooth.free_lock},
              CallStep{"median", {gray.ring, smooth.ring}, {frame.width}},
              ReleaseStep{smooth.full_lock()}, AcquireStep{smooth.full_lock()},
              AcquireStep{sum.free_lock}});
    core.add(sum_parameters(core, name));
    core.add({CallStep{"addWeighted",
                       {gray.ring, smooth.ring, sum.ring},
                       {frame.width, "alpha", "beta", "gamma"}},
              ReleaseStep{gray.free_lock}, ReleaseStep{smooth.free_lock},
              ReleaseStep{sum.full_lock()}});
    denoise_threshold(core, name, sum, out);
  }
  return binding;
}

struct Application {
  CoreBinding (*bind)(Frame);
  std::string_view uuid_720p;
  std::string_view uuid_1080p;
};

constexpr Application kApplications[] = {
    {color_detect, "3a748e5fb05f86677f531d1d8f60e103", "522b3d004f5a45e8d8062cfc2feb95ce"},
    {color_threshold_v1, "ed647773390420032337ca53ad824edf", "4c1a0b0994fc2d15ae8be5f07302abb2"},
    {color_threshold_v2, "181757e6e49cf0ebe4d35d8287ad2072", "1be17f4aa5de1192fbbd32e55a575ce9"},
    {denoise_data_parallel, "8298639e63a1b4ed5d618ca7698dd6cd", "fd681308a61d02a55ab1c415319ab660"},
    {denoise_task_parallel, "67434d770677e4b36062b7f246fd8fe1", "041b0e8377a47058f0a38e8cc191220c"},
    {edge_detect, "69028074bd7b94a04fcebfeece646ff7", "24a10c4d1940a092a8f06c9f8427bf60"},
};

}  // namespace

std::optional<CoreBinding> prebuilt_binding(std::string_view uuid) {
  for (const Application& application : kApplications) {
    if (uuid == application.uuid_720p) return application.bind({1280, 720});
    if (uuid == application.uuid_1080p) return application.bind({1920, 1080});
  }
  return std::nullopt;
}

}  // namespace npuforge::xdna
