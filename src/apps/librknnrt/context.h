#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

#include "apps/librknnrt/conversion.h"
#include "apps/librknnrt/custom_operators.h"
#include "apps/librknnrt/refusal.h"
#include "apps/librknnrt/tensor_memory.h"

namespace npuforge::rknnrt {

/// What a rknn_context stands for. Callers hold `mutex`.
class Context {
 public:
  Context(LoadedModel model, uint32_t flags);
  /// Shares the weights, and takes over the core mask and the custom operators.
  Context(const Context& original);
  Context& operator=(const Context&) = delete;

  static Refusal unknown_handle() {
    return Refusal(RKNN_ERR_CTX_INVALID, "this context is not from rknn_init, or is destroyed");
  }

  const LoadedModel& model() const { return model_; }
  const Program& program() const { return program_; }
  CustomOperators& custom_operators() { return custom_operators_; }

  void set_core_mask(uint32_t mask);
  void set_input(const rknn_input& input);
  void bind(const std::shared_ptr<TensorMemory>& memory, const rknn_tensor_attr& attr);
  void run();
  void get_output(rknn_output& output);

  /// "sim" or "board"; "none" under RKNN_FLAG_COLLECT_MODEL_INFO_ONLY.
  std::string_view device() const { return session_ ? session_->device() : "none"; }
  uint64_t runs() const { return runs_; }
  std::chrono::microseconds last_duration() const { return last_duration_; }

  std::mutex mutex;
  std::string profile;  ///< keeps the text of the last RKNN_QUERY_PERF_DETAIL alive

 private:
  /// With a converter and `is_bound`, each run goes through `memory`.
  template <typename Converter>
  struct Port {
    std::optional<Converter> converter;
    std::weak_ptr<TensorMemory> memory;
    bool is_bound = false;
  };

  Session open_session(const Program& program, const Session* sibling);
  Session& session();

  LoadedModel model_;
  Program program_;
  CustomOperators custom_operators_;
  std::optional<Session> session_;
  std::vector<Port<InputConverter>> inputs_{model_.inputs.size()};
  std::vector<Port<OutputConverter>> outputs_{model_.outputs.size()};
  uint32_t core_mask_ = RKNN_NPU_CORE_AUTO;
  uint64_t runs_ = 0;
  bool has_outputs_ = false;
  std::chrono::microseconds last_duration_{};
};

}  // namespace npuforge::rknnrt
