#pragma once

#include "kernels/language/language_kernels.h"

namespace npuforge::kernels {

extern const LanguageKernels kPortableLanguageKernels;
#ifdef __x86_64__
extern const LanguageKernels kAvx2LanguageKernels;
extern const LanguageKernels kAvx512LanguageKernels;
#elif defined(__aarch64__)
extern const LanguageKernels kNeonLanguageKernels;
extern const LanguageKernels kNeonDotLanguageKernels;
#endif

}  // namespace npuforge::kernels
