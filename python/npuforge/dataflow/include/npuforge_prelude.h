// Every kernel is compiled with this: what one written for the AI Engine takes for granted.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "npuforge/kernel_export.h"
#include "npuforge_vectors.h"

using npuforge::bfloat16;
using npuforge::float16;

using int8 = int8_t;
using int16 = int16_t;
using int32 = int32_t;
using uint8 = uint8_t;
using uint16 = uint16_t;
using uint32 = uint32_t;

// Hints to AMD's compiler.
#define restrict __restrict
#define chess_prepare_for_pipelining
#define chess_flatten_loop
#define chess_loop_range(...)
#define chess_unroll_loop(...)

// Marks for the chip's trace unit.
inline void event0() {}
inline void event1() {}
