// Kernels for the AI Engine include this even if they are scalar. The prelude has the vectors.
#pragma once

#include <math.h>
