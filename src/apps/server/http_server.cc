#include "apps/server/http_server.h"

#include <httplib.h>

#include <algorithm>

#include "apps/server/bounded_server.h"
#include "apps/server/queue.h"
#include "base/error.h"

namespace npuforge::server {
namespace {

using httplib::Request;
using httplib::Response;

/// A waiting request holds a thread. These are for those that do not wait, and for saying 503.
constexpr size_t kSpareThreads = 16;

/// An answer other than 200, 400 and 500.
struct Refusal {
  int status;
  std::string message;
};

/// A request from when it joins the queue until it is answered.
struct Turn {
  std::unique_ptr<Exchange> exchange;
  std::unique_ptr<Queue::Place> place;
};

/// Takes the same time wherever they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i)
    difference |= static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  return difference == 0;
}

void set_error(const Request& request, Response& response, int status, std::string_view message) {
  response.status = status;
  if (status == 401) response.set_header("WWW-Authenticate", "Bearer");
  if (status == 503) response.set_header("Retry-After", "1");
  response.set_content(
      request.path.starts_with("/api/") ? ollama_error(message) : openai_error(status, message),
      "application/json");
}

class HttpServer {
 public:
  HttpServer(LanguageModel& model, const Offer& offer, const Settings& settings)
      : model_(model), offer_(offer), settings_(settings), queue_(settings.queue) {
    http_.new_task_queue = [&] { return new httplib::ThreadPool(settings_.queue + kSpareThreads); };
    http_.set_tcp_nodelay(true);
    http_.set_payload_max_length(settings.body_limit);
    for (const Route& route : openai_routes()) add(route);
    for (const Route& route : ollama_routes()) add(route);
    add_unknown_routes();
    if (!settings.allowed_origin.empty()) allow_origin();
  }

  /// Returns the port.
  int bind() {
    int listener = -1;
    // The library's default would let two servers share a port without a word.
    http_.set_socket_options([&](int socket) {
      const int yes = 1;
      setsockopt(listener = socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    errno = 0;
    int port = settings_.port;
    if (port == 0) {
      port = http_.bind_to_any_port(settings_.host);
    } else if (!http_.bind_to_port(settings_.host, port)) {
      port = -1;
    }
    if (port < 0)
      base::fail("cannot listen on {}, port {}: {}; choose another --host or --port",
                 settings_.host, settings_.port,
                 listener < 0 ? "no such address" : base::describe_errno(errno));
    // The library's backlog of 5 would make a burst of clients wait for a second try.
    ::listen(listener, SOMAXCONN);
    http_.set_socket_options(nullptr);
    return port;
  }

  void run() { http_.listen_after_bind(); }

 private:
  void add(const Route& route) {
    if (std::string_view(route.method) == "GET") {
      http_.Get(route.path, [this, route](const Request& request, Response& response) {
        answer(route, request, nullptr, response);
      });
      return;
    }
    http_.Post(route.path, [this, route](const Request& request, Response& response,
                                         const httplib::ContentReader& reader) {
      answer(route, request, &reader, response);
    });
  }

  void add_unknown_routes() {
    // Without a reader of ours, the library would keep a chunked body of any size.
    const auto unknown = [this](const Request& request, Response& response,
                                const httplib::ContentReader& reader) {
      answer({}, request, &reader, response);
    };
    http_.Post("[^]*", unknown).Put("[^]*", unknown).Patch("[^]*", unknown).Delete("[^]*", unknown);
    http_.set_error_handler(
        httplib::Server::HandlerWithResponse([](const Request& request, Response& response) {
          if (response.body.empty())
            set_error(request, response, response.status,
                      response.status == 404 ? no_route(request) : "the HTTP request is malformed");
          return httplib::Server::HandlerResponse::Handled;
        }));
  }

  static std::string no_route(const Request& request) {
    return fmt::format("there is no route {} {}; `npuforge serve --help` lists them",
                       request.method, request.path);
  }

  void allow_origin() {
    http_.set_default_headers({{"Access-Control-Allow-Origin", settings_.allowed_origin}});
    http_.Options("[^]*", [](const Request&, Response& response) {
      response.status = 204;
      response.set_header("Access-Control-Allow-Headers", "Authorization, *");
    });
  }

  void answer(const Route& route, const Request& request, const httplib::ContentReader* reader,
              Response& response) {
    try {
      // A client that is still sending would miss the refusal, so the body comes first.
      const std::string body = reader ? read_body(request, *reader, response) : "";
      check_key(request);
      if (route.describe) {
        response.set_content(route.describe(offer_), "application/json");
      } else if (route.begin) {
        enqueue(route.begin(offer_, body), request, response);
      } else {
        throw Refusal{404, no_route(request)};
      }
    } catch (const Refusal& refusal) {
      set_error(request, response, refusal.status, refusal.message);
    } catch (const Error& error) {
      set_error(request, response, error.kind() == Error::Kind::kBadInput ? 400 : 500,
                error.what());
    } catch (const std::exception& error) {
      set_error(request, response, 500, error.what());
    }
  }

  /// The library's limit covers only a declared length, and not a chunked or compressed body.
  std::string read_body(const Request& request, const httplib::ContentReader& reader,
                        const Response& response) const {
    if (request.is_multipart_form_data()) throw Refusal{415, "the body must be JSON, not a form"};
    std::string body;
    if (!request.has_header("Content-Length") && !request.has_header("Transfer-Encoding"))
      return body;
    bool fits = true;
    const bool complete = reader([&](const char* data, size_t size) {
      fits = size <= settings_.body_limit - body.size();
      if (fits) body.append(data, size);
      return fits;
    });
    if (!fits || response.status == 413)
      throw Refusal{413, fmt::format("the body has more than {} bytes, the server's --body-limit",
                                     settings_.body_limit)};
    if (!complete) base::reject("the body ended early or is wrongly encoded");
    return body;
  }

  void check_key(const Request& request) const {
    if (!settings_.api_key.empty() &&
        !is_same_secret(request.get_header_value("Authorization"), "Bearer " + settings_.api_key))
      throw Refusal{401, "the API key is missing or wrong; send `Authorization: Bearer KEY`"};
  }

  void enqueue(std::unique_ptr<Exchange> exchange, const Request& request, Response& response) {
    if (exchange->only_loads) {
      response.set_content(exchange->end({}), exchange->content_type());
      return;
    }
    GenerateOptions& options = exchange->options;
    options.new_tokens = std::min(options.new_tokens.value_or(SIZE_MAX), settings_.new_tokens);
    model_.validate(exchange->prompt, options);
    const auto turn = std::make_shared<Turn>(Turn{std::move(exchange), queue_.join()});
    if (!turn->place)
      throw Refusal{503, fmt::format("the model is busy and {} requests are waiting; try again",
                                     settings_.queue)};
    // Only a provider can see that the client has left, so whole answers use one as streams do.
    response.set_header("Cache-Control", "no-cache");
    const auto provider = [this, turn](size_t, httplib::DataSink& sink) {
      return generate(*turn, sink);
    };
    // HTTP/1.0, which some proxies speak, has no chunks: the body ends with the connection.
    if (request.version == "HTTP/1.0") {
      response.set_content_provider(turn->exchange->content_type(), provider);
    } else {
      response.set_chunked_content_provider(turn->exchange->content_type(), provider);
    }
  }

  /// False if the client has left.
  bool generate(Turn& turn, httplib::DataSink& sink) {
    Exchange& exchange = *turn.exchange;
    bool has_left = false;
    const auto send = [&](const std::string& data) {
      // To the library, an empty write is the end.
      has_left = has_left || (!data.empty() && !sink.write(data.data(), data.size()));
    };
    GenerateOptions options = exchange.options;
    options.on_text = [&](std::string_view text) { send(exchange.piece(text)); };
    options.is_cancelled = [&] { return has_left = has_left || !sink.is_writable(); };
    if (!turn.place->wait(options.is_cancelled)) return false;

    std::string last;
    try {
      last = exchange.end(model_.generate(exchange.prompt, options));
    } catch (const std::exception& error) {
      last = exchange.failure(error.what());
    }
    // A client that asks again as soon as it has its answer must not find itself in the queue.
    turn.place.reset();
    send(last);
    if (!has_left) sink.done();
    return !has_left;
  }

  LanguageModel& model_;
  const Offer& offer_;
  const Settings& settings_;
  Queue queue_;
  BoundedServer http_;
};

}  // namespace

void serve(LanguageModel& model, const Offer& offer, const Settings& settings,
           const std::function<void(int port)>& on_listening) {
  HttpServer server(model, offer, settings);
  on_listening(server.bind());
  server.run();
  base::fail("cannot accept connections: {}", base::describe_errno(errno));
}

}  // namespace npuforge::server
