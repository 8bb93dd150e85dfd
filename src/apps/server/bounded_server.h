// cpp-httplib keeps a line of any length, and any number of headers, before a handler sees the
// request. This server stops reading instead.
#pragma once

#include <httplib.h>

namespace npuforge::server {

/// Answers one request on each connection: an idle one would hold a thread, and a new one costs
/// little beside a token.
class BoundedServer : public httplib::Server {
 private:
  bool process_and_close_socket(socket_t socket) override;
};

}  // namespace npuforge::server
