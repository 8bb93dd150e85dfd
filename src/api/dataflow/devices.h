// Where an application runs.
#pragma once

#include <memory>
#include <string>

#include "api/dataflow/application.h"
#include "runtime/system_calls.h"
#include "targets/xdna/device/device.h"

namespace npuforge::api {

struct AppDevice {
  std::shared_ptr<xdna::Device> device;  ///< its buffers keep it alive
  bool is_board = false;
  std::string notice;
};

AppDevice open_app_device(const Application& application, const AppOptions& options,
                          runtime::SystemCalls& system);

}  // namespace npuforge::api
