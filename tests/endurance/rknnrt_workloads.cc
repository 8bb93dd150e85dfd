#include "endurance/rknnrt_workloads.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>

#include "base/error.h"
#include "rknn_matmul_api.h"
#include "support/random.h"

namespace npuforge::test {
namespace {

/// Before any thread can read the environment.
[[maybe_unused]] const int uses_the_simulator = setenv("NPUFORGE_DEVICE", "sim", 1);

void check(int result) {
  if (result != RKNN_SUCC) base::fail("librknnrt returned {}", result);
}

class Memory {
 public:
  Memory(rknn_context context, uint32_t size)
      : context_(context), memory_(rknn_create_mem(context, size)) {
    if (!memory_) base::fail("librknnrt gave no memory");
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { EXPECT_EQ(rknn_destroy_mem(context_, memory_), RKNN_SUCC); }

  rknn_tensor_mem* get() const { return memory_; }
  void fill(Random& random) const {
    std::memcpy(memory_->virt_addr, random.bytes(memory_->size).data(), memory_->size);
  }
  Bytes bytes() const {
    const auto* first = static_cast<const uint8_t*>(memory_->virt_addr);
    return {first, first + memory_->size};
  }

 private:
  rknn_context context_;
  rknn_tensor_mem* memory_;
};

class RknnContext final : public Loaded {
 public:
  RknnContext(rknn_context context, bool binds_input) : context_(context) {
    rknn_input_output_num counts{};
    check(rknn_query(context_, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof counts));
    for (uint32_t index = 0; index < counts.n_input; ++index) {
      rknn_tensor_attr& attr = inputs_.emplace_back(rknn_tensor_attr{.index = index});
      check(rknn_query(context_, RKNN_QUERY_INPUT_ATTR, &attr, sizeof attr));
    }
    if (!binds_input) return;
    rknn_tensor_attr pixels = inputs_[0];
    pixels.type = RKNN_TENSOR_UINT8;
    pixels.w_stride = 0;
    check(rknn_set_io_mem(context_, bound_.emplace(context_, pixels.n_elems).get(), &pixels));
  }
  ~RknnContext() override {
    bound_.reset();
    EXPECT_EQ(rknn_destroy(context_), RKNN_SUCC);
  }

  Bytes run(int seed) override {
    Random random(seed);
    if (bound_) bound_->fill(random);
    for (const rknn_tensor_attr& attr : std::span(inputs_).subspan(bound_ ? 1 : 0)) {
      Bytes pixels = random.bytes(attr.n_elems);
      rknn_input input{.index = attr.index,
                       .buf = pixels.data(),
                       .size = attr.n_elems,
                       .type = RKNN_TENSOR_UINT8,
                       .fmt = RKNN_TENSOR_NHWC};
      check(rknn_inputs_set(context_, 1, &input));
    }
    check(rknn_run(context_, nullptr));
    rknn_output output{.want_float = 1};
    check(rknn_outputs_get(context_, 1, &output, nullptr));
    const auto* first = static_cast<const uint8_t*>(output.buf);
    Bytes result(first, first + output.size);
    check(rknn_outputs_release(context_, 1, &output));
    return result;
  }

  std::unique_ptr<Loaded> duplicate() const override {
    rknn_context original = context_;
    rknn_context copy = 0;
    check(rknn_dup_context(&original, &copy));
    check(rknn_set_core_mask(copy, RKNN_NPU_CORE_0_1_2));
    return std::make_unique<RknnContext>(copy, true);
  }

 private:
  rknn_context context_;
  std::vector<rknn_tensor_attr> inputs_;
  std::optional<Memory> bound_;
};

class RknnMatmul final : public Loaded {
 public:
  explicit RknnMatmul(int side) {
    rknn_matmul_info info{side, side, side, RKNN_INT8_MM_INT8_TO_INT32};
    rknn_matmul_io_attr attrs{};
    check(rknn_matmul_create(&context_, &info, &attrs));
    for (const auto& [memory, attr] : {std::pair{&a_, &attrs.A}, {&b_, &attrs.B}, {&c_, &attrs.C}})
      check(rknn_matmul_set_io_mem(context_, memory->emplace(context_, attr->size).get(), attr));
  }
  ~RknnMatmul() override {
    for (std::optional<Memory>* memory : {&a_, &b_, &c_}) memory->reset();
    EXPECT_EQ(rknn_matmul_destroy(context_), RKNN_SUCC);
  }

  Bytes run(int seed) override {
    Random random(seed);
    a_->fill(random);
    b_->fill(random);
    check(rknn_matmul_run(context_));
    return c_->bytes();
  }

 private:
  rknn_matmul_ctx context_ = 0;
  std::optional<Memory> a_, b_, c_;
};

}  // namespace

std::unique_ptr<Loaded> load_rknn_context(const std::string& path) {
  rknn_context context = 0;
  check(rknn_init(&context, const_cast<char*>(path.c_str()), 0, 0, nullptr));
  return std::make_unique<RknnContext>(context, false);
}

std::unique_ptr<Loaded> load_rknn_matmul(int side) { return std::make_unique<RknnMatmul>(side); }

}  // namespace npuforge::test
