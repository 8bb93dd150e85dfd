// What `npuforge serve` hands to the program npuforge-serve. The server is a program of its own
// because cpp-httplib loads OpenSSL, which would slow the start of every other command.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "npuforge/llm.h"

namespace npuforge::server {

struct Settings {
  std::string folder;
  LanguageModelOptions model;
  std::string name;  ///< empty: the folder's
  std::string host = "127.0.0.1";
  int port = 52625;  ///< 0: any that is free
  std::string api_key;
  std::string allowed_origin;  ///< of the web pages that may call the server
  int queue = 32;              ///< requests that may wait while one is answered
  size_t body_limit = 4 << 20;
  int64_t seed = 0;              ///< for a request that has none
  size_t new_tokens = SIZE_MAX;  ///< the most that any request gets
  bool json = false;
};

/// Replaces this process by npuforge-serve, which is installed beside it.
[[noreturn]] void become_server(Settings settings);

/// The settings that `become_server` gave this process.
Settings inherited_settings();

}  // namespace npuforge::server
