// Which board there is to test, and what may be said of it.
#pragma once

#include "api/selftest/cases.h"
#include "npuforge/selftest.h"
#include "runtime/system_calls.h"

namespace npuforge::selftest {

struct Subject {
  SelftestReport report;  ///< without cases
  Cases cases;
  Bench simulator;
  Bench board;
};

/// `system` must outlive the result.
Subject find_subject(const SelftestOptions& options, runtime::SystemCalls& system);

SelftestReport run_cases(const Subject& subject, const SelftestOptions& options);

}  // namespace npuforge::selftest
