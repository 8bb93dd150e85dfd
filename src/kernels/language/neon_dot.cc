#include "kernels/language/neon.h"
#include "kernels/language/tables.h"

namespace npuforge::kernels {
namespace {

struct NeonDot : NeonVectors {
  static constexpr size_t kTokens = 4;

  /// The instruction picks a lane of its inputs, so one load serves four steps.
  struct StepInputs {
    int8x16_t steps;
    size_t lane;
  };
  static StepInputs inputs_of(const ActivationGroup& inputs, size_t step) {
    return {vld1q_s8(inputs.codes + step / kLanes * sizeof(Ints)), step % kLanes};
  }

  template <PanelFormat kFormat>
  struct Dot {
    static Ints start(const ActivationGroup& inputs) { return centring<kFormat>(inputs); }

    [[gnu::always_inline]] static Ints step(Ints dot, Ints codes, StepInputs inputs) {
      const int8x16_t weights = signed_codes<kFormat>(codes);
      if (inputs.lane == 0) return vdotq_laneq_s32(dot, weights, inputs.steps, 0);
      if (inputs.lane == 1) return vdotq_laneq_s32(dot, weights, inputs.steps, 1);
      if (inputs.lane == 2) return vdotq_laneq_s32(dot, weights, inputs.steps, 2);
      return vdotq_laneq_s32(dot, weights, inputs.steps, 3);
    }

    static Ints finish(Ints dot, const ActivationGroup&) { return dot; }
  };
};

}  // namespace

constinit const LanguageKernels kNeonDotLanguageKernels =
    VectorLoops<NeonDot>::table("neon-dot", PanelLoops<NeonDot>::multiply);

}  // namespace npuforge::kernels
