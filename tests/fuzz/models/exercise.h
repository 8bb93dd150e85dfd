// What users go on to do with a file that has been accepted.
#pragma once

#include "fuzz/models/choices.h"
#include "npuforge/model.h"

namespace npuforge::fuzz {

/// Compiles it for one of the targets and exercises the Program, or converts it to TOSA.
void exercise(const Model& model, Choices& choices);

/// Describes it, and unless it is large or slow disassembles it and runs it on noise.
void exercise(const Program& program, Choices& choices);

}  // namespace npuforge::fuzz
