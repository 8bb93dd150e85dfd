#include "apps/server/bounded_server.h"

#include <algorithm>

#include "apps/server/dialect.h"
#include "base/error.h"

namespace npuforge::server {
namespace {

/// Of the request line and the headers, with the empty line that ends them.
constexpr size_t kMaxHeadBytes = 64 << 10;

/// A chunk of one byte takes this many with its size and its two line ends.
constexpr size_t kMostBytesPerChunkedByte = 6;

/// Fails to read past its allowance.
class BoundedStream : public httplib::Stream {
 public:
  explicit BoundedStream(httplib::Stream& stream) : stream_(stream) {}

  void begin_body(size_t allowance) {
    in_head_ = false;
    left_ = allowance;
  }
  bool has_long_head() const { return has_long_head_; }

  ssize_t read(char* data, size_t size) override {
    if (left_ == 0) {
      has_long_head_ = in_head_;
      return -1;
    }
    const ssize_t count = stream_.read(data, std::min(size, left_));
    if (count > 0) left_ -= count;
    return count;
  }

  /// The library would call a head that is too long malformed.
  ssize_t write(const char* data, size_t size) override {
    return has_long_head_ ? -1 : stream_.write(data, size);
  }

  bool is_readable() const override { return stream_.is_readable(); }
  bool is_writable() const override { return stream_.is_writable(); }
  socket_t socket() const override { return stream_.socket(); }
  void get_remote_ip_and_port(std::string& ip, int& port) const override {
    stream_.get_remote_ip_and_port(ip, port);
  }
  void get_local_ip_and_port(std::string& ip, int& port) const override {
    stream_.get_local_ip_and_port(ip, port);
  }

 private:
  httplib::Stream& stream_;
  size_t left_ = kMaxHeadBytes;
  bool in_head_ = true;
  bool has_long_head_ = false;
};

/// The sizes of chunks are lines too. Any other body is bounded as it is read.
size_t allowance_of_body(const httplib::Request& request, size_t body_limit) {
  constexpr size_t kLargestLimit = (SIZE_MAX - kMaxHeadBytes) / kMostBytesPerChunkedByte;
  if (!request.has_header("Transfer-Encoding")) return SIZE_MAX;
  return kMaxHeadBytes + kMostBytesPerChunkedByte * std::min(body_limit, kLargestLimit);
}

std::string refusal_of_long_head() {
  const std::string body = openai_error(
      431, fmt::format("the request's line and headers have more than {} bytes", kMaxHeadBytes));
  return fmt::format(
      "HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n"
      "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
      body.size(), body);
}

}  // namespace

bool BoundedServer::process_and_close_socket(socket_t socket) {
  const auto answer = [&](httplib::Stream& stream) {
    BoundedStream bounded(stream);
    bool closed = false;
    const bool answered =
        process_request(bounded, /*close_connection=*/true, closed, [&](httplib::Request& request) {
          bounded.begin_body(allowance_of_body(request, payload_max_length_));
        });
    if (bounded.has_long_head()) stream.write(refusal_of_long_head());
    return answered;
  };
  // Despite its name, this only makes a Stream of a socket.
  const bool answered =
      httplib::detail::process_client_socket(socket, read_timeout_sec_, read_timeout_usec_,
                                             write_timeout_sec_, write_timeout_usec_, answer);
  shutdown(socket, SHUT_RDWR);
  close(socket);
  return answered;
}

}  // namespace npuforge::server
