#include "endurance/workloads.h"

#include <algorithm>

#include "base/error.h"
#include "compiler/compiler.h"
#include "endurance/rknnrt_workloads.h"
#include "graphs/graph_builder.h"
#include "npuforge/app_builder.h"
#include "npuforge/session.h"
#include "rockchip_driver/stand_in_rknpu.h"
#include "rockchip_driver/stand_in_rocket.h"
#include "runtime/session.h"
#include "support/testing.h"
#include "targets/cpu/cpu_host.h"
#include "targets/rockchip/compile/backend.h"
#include "targets/rockchip/driver/survey.h"
#include "targets/rockchip/hw/job.h"
#include "targets/rockchip/matmul/matrix_product.h"
#include "targets/vivante/compile/backend.h"
#include "targets/vivante/driver/etnaviv_device.h"
#include "vivante/stand_in_etnaviv.h"
#include "xdna_driver/loopback.h"
#include "xdna_driver/stand_in_amdxdna.h"

namespace npuforge::test {
namespace {

using Folder = std::shared_ptr<const ScratchFolder>;

/// Of images and of matrices.
int side_of(Size size) { return size == Size::kTiny ? 4 : 64; }

/// An operator of the host stands between two jobs, so that buffers change hands in mid-run.
ir::Graph network(Size size) {
  Random random(4);  // many other seeds give layers that saturate
  GraphBuilder builder(random, ElementType::kInt8);
  const int channels = size == Size::kTiny ? 4 : 32;
  const ir::TensorId image = builder.input({1, side_of(size), side_of(size), 3});
  const ir::TensorId wide = builder.convolution(image, {.outputs = channels, .kernel = {3, 3}});
  ir::TensorId flipped = builder.apply(ir::Reverse{.axis = 3}, wide);
  if (size == Size::kSmall) {
    const LayerSpec depthwise{.outputs = 1, .kernel = {3, 3}, .depthwise = true};
    flipped = builder.add(builder.convolution(flipped, depthwise), wide);
  }
  return builder.finish({builder.convolution(flipped, {.outputs = channels})});
}

/// Returns a folder with the file model.npuf.
Folder compile(const std::string& target, Size size) {
  std::unique_ptr<compiler::Backend> backend;
  if (const vivante::Chip* chip = vivante::find_chip(target)) backend = make_backend(*chip);
  if (target == rockchip::kTarget) backend = rockchip::compile::make_backend({3});
  const auto program = std::make_shared<const runtime::Program>(
      compiler::compile(network(size), target, backend.get()));
  const auto jobs = std::ranges::count_if(program->steps, [](const runtime::Step& step) {
    return std::holds_alternative<runtime::DeviceJob>(step.work);
  });
  if (backend && jobs < 2) base::fail("the network has only {} jobs for {}", jobs, target);
  const auto folder = std::make_shared<const ScratchFolder>();
  Program(program).save(folder->path("model.npuf"));
  return folder;
}

class PublicSession final : public Loaded {
 public:
  PublicSession(const Program& program, const Session* sibling)
      : session_(program,
                 {.device = DeviceChoice::kSimulator, .threads = 2, .share_with = sibling}) {}

  Bytes run(int seed) override {
    session_.set_input(0, Random(seed).bytes(session_.input(0).size()));
    session_.run();
    return base::values_of<uint8_t>(session_.output(0));
  }

  std::unique_ptr<Loaded> duplicate() const override {
    return std::make_unique<PublicSession>(session_.program(), &session_);
  }

 private:
  Session session_;
};

/// The same on a Device of a stand-in kernel, which the public Session cannot be given.
class BoardSession final : public Loaded {
 public:
  BoardSession(Program program, std::unique_ptr<runtime::Device> device)
      : program_(std::move(program)),
        device_(std::move(device)),
        session_(program_.data(), host_, device_.get()) {}
  explicit BoardSession(const BoardSession* sibling)
      : program_(sibling->program_),
        device_(sibling->device_->share(workspace_)),
        session_(program_.data(), host_, device_.get(), &sibling->session_) {}

  Bytes run(int seed) override {
    const base::ByteSpan input = session_.writable(program_.data().inputs[0]);
    std::ranges::copy(Random(seed).bytes(input.size()), input.begin());
    session_.run();
    return base::values_of<uint8_t>(session_.value(program_.data().outputs[0]));
  }

  std::unique_ptr<Loaded> duplicate() const override {
    return std::make_unique<BoardSession>(this);
  }

 private:
  Program program_;
  kernels::Workspace workspace_{1};
  cpu::CpuHost host_{workspace_};
  std::unique_ptr<runtime::Device> device_;
  runtime::Session session_;
};

class BoardProduct final : public Loaded {
 public:
  BoardProduct(std::unique_ptr<runtime::Device> device, int side)
      : device_(std::move(device)),
        side_(side),
        product_(unit_, {side, side, ElementType::kInt8, ElementType::kInt32}) {
    product_.set_scaling({.input_zero_point = 3});  // which makes it read B back
  }

  Bytes run(int seed) override {
    Random random(seed);
    const size_t side = side_;
    product_.set_weights({ElementType::kInt8, side_, side_}, random.bytes(side * side).data());
    Bytes c(side * side * sizeof(int32_t));
    product_.multiply({random.bytes(side * side).data(), side}, side, {c.data(), c.size() / side});
    return c;
  }

 private:
  std::unique_ptr<runtime::Device> device_;
  int side_;
  rockchip::MatrixUnit unit_{*device_};
  rockchip::MatrixProduct product_;
};

class Application final : public Loaded {
 public:
  explicit Application(AppRunner app) : app_(std::move(app)) {}

  Bytes run(int seed) override {
    return xdna::output_of(app_, Random(seed).bytes(app_.arguments()[0].tensor.bytes()));
  }

 private:
  AppRunner app_;
};

template <typename Board>
std::unique_ptr<runtime::Device> open_first(const runtime::Survey<Board>& survey,
                                            std::string_view target, StandInKernel& kernel) {
  if (survey.boards.empty()) runtime::fail_without_board(target, survey.findings);
  return open_board(survey.boards.front(), kernel);
}

Workload on_simulator(const std::string& target, Size size) {
  return {[folder = compile(target, size)](StandInKernel* /*kernel*/) {
    return std::make_unique<PublicSession>(Program::load(folder->path("model.npuf")), nullptr);
  }};
}

Workload on_etnaviv(Size size) {
  return {[folder = compile("a311d", size)](StandInKernel* kernel) {
            return std::make_unique<BoardSession>(
                Program::load(folder->path("model.npuf")),
                open_first(vivante::survey(*kernel), "a311d", *kernel));
          },
          [] { return std::make_unique<vivante::StandInEtnaviv>(); }};
}

Workload on_rk3588(const std::string& name, Size size) {
  const Folder folder = compile(std::string(rockchip::kTarget), size);
  return {[=](StandInKernel* kernel) -> std::unique_ptr<Loaded> {
            auto device = open_first(rockchip::survey(*kernel), rockchip::kTarget, *kernel);
            if (name.ends_with("matmul"))
              return std::make_unique<BoardProduct>(std::move(device), side_of(size));
            return std::make_unique<BoardSession>(Program::load(folder->path("model.npuf")),
                                                  std::move(device));
          },
          [=]() -> std::unique_ptr<StandInKernel> {
            if (name.starts_with("rocket")) return std::make_unique<rockchip::StandInRocket>();
            auto kernel = std::make_unique<rockchip::StandInRknpu>();
            kernel->lists_submits = false;
            return kernel;
          }};
}

Workload on_amdxdna(Size size) {
  const auto folder = std::make_shared<const ScratchFolder>();
  const std::string xclbin = xdna::write_copier(*folder, xdna::loopback(), 64 * side_of(size));
  return {[folder, xclbin](StandInKernel* kernel) {
            return std::make_unique<Application>(
                AppRunner(xclbin, {.device = DeviceChoice::kBoard}, *kernel));
          },
          [] { return std::make_unique<xdna::StandInAmdxdna>(); }};
}

Workload on_simulated_xdna(Size size) {
  AppBuilder app("inverse");
  const ArraySpec frame{ElementType::kUint8, {side_of(size), 64}};
  const AppArray in = app.buffer("in", frame);
  const AppArray out = app.buffer("out", frame);
  const AppNode inverse = app.kernel("inverse");
  for (int64_t row = 0; row < frame.shape[0]; ++row) out[row].write(inverse({in[row]}, {64}));
  const auto folder = std::make_shared<const ScratchFolder>();
  return {[folder, xclbin = app.build(folder->path(""))](StandInKernel* /*kernel*/) {
    return std::make_unique<Application>(AppRunner(xclbin, {.device = DeviceChoice::kSimulator}));
  }};
}

}  // namespace

std::vector<std::string> driver_workloads() {
  return {"etnaviv", "rocket", "rocket_matmul", "rknpu", "rknpu_matmul", "amdxdna"};
}

std::vector<std::string> all_workloads() {
  std::vector<std::string> names = targets();
  names.insert(names.end(), {"phoenix", "librknnrt", "librknnrt_matmul"});
  std::ranges::move(driver_workloads(), std::back_inserter(names));
  return names;
}

Workload make_workload(const std::string& name, Size size) {
  if (name == "etnaviv") return on_etnaviv(size);
  if (name.starts_with("rocket") || name.starts_with("rknpu")) return on_rk3588(name, size);
  if (name == "amdxdna") return on_amdxdna(size);
  if (name == "phoenix") return on_simulated_xdna(size);
  if (name == "librknnrt") {
    return {[folder = compile(std::string(rockchip::kTarget), size)](StandInKernel* /*kernel*/) {
      return load_rknn_context(folder->path("model.npuf"));
    }};
  }
  if (name == "librknnrt_matmul")
    return {[size](StandInKernel* /*kernel*/) { return load_rknn_matmul(side_of(size)); }};
  return on_simulator(name, size);
}

void load_and_destroy(const Workload& workload, StandInKernel* kernel) {
  std::unique_ptr<Loaded> model = workload.load(kernel);
  model->run(0);
  model = model->duplicate();
  if (model) model->run(1);
}

std::vector<Bytes> undisturbed_outputs(const Workload& workload, int count) {
  const std::unique_ptr<StandInKernel> kernel = workload.make_kernel();
  const std::unique_ptr<Loaded> model = workload.load(kernel.get());
  std::vector<Bytes> outputs;
  for (int seed = 0; seed < count; ++seed) {
    Bytes output = model->run(seed);
    if (std::ranges::count(outputs, output) != 0) base::fail("the output ignores the input");
    outputs.push_back(std::move(output));
  }
  return outputs;
}

}  // namespace npuforge::test
