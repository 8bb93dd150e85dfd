#include "fuzz/fuzzing.h"
#include "fuzz/models/exercise.h"

namespace npuforge::fuzz {

void try_input(const base::SharedBytes& input) {
  Choices choices(input.view());
  if (!accepts([&] { exercise(Model::parse(input.view(), "model.tflite"), choices); }))
    outline_model(scratch_file("model.tflite", input.view()));
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity,
                                          uint32_t seed) {
  Choices choices(seed);
  return mutate_words({data, capacity}, size, choices);
}

}  // namespace npuforge::fuzz
