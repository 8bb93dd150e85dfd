#pragma once

#include <functional>

#include "apps/server/dialect.h"
#include "apps/server/settings.h"

namespace npuforge::server {

/// Answers requests until the process ends. `on_listening` gets the port once clients can connect.
[[noreturn]] void serve(LanguageModel& model, const Offer& offer, const Settings& settings,
                        const std::function<void(int port)>& on_listening);

}  // namespace npuforge::server
