#include "cli/metrics_server.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <deque>
#include <thread>

#include "util/error.h"
#include "util/text.h"

namespace gpuscope {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;
using Page = std::shared_ptr<const std::string>;

constexpr size_t kLongestRequest = 8192;
constexpr size_t kMostConnections = 128;
// For the request and the answer together. It also bounds how many old pages slow readers keep alive.
constexpr std::chrono::seconds kPatience(5);

/// One request and its answer. A connection is never reused.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  explicit Exchange(Tcp::socket socket)
      : socket_(std::move(socket)), deadline_(socket_.get_executor(), kPatience) {}

  void start(const Page& latest) {
    deadline_.async_wait([weak = weak_from_this()](error_code) {
      if (const auto self = weak.lock()) self->drop();
    });
    parser_.header_limit(kLongestRequest);
    http::async_read(socket_, buffer_, parser_,
                     [self = shared_from_this(), &latest](error_code error, size_t) {
                       if (!error) self->answer(latest);
                     });
  }

  void drop() {
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  void answer(const Page& latest) {
    const http::request<http::empty_body>& request = parser_.get();
    const auto path = request.target().substr(0, request.target().find('?'));
    const bool head = request.method() == http::verb::head;
    const char* status = !head && request.method() != http::verb::get ? "405 Method Not Allowed"
                         : path == "/metrics" || path == "/"          ? "200 OK"
                                                                      : "404 Not Found";
    body_ = path == "/metrics" && status[0] == '2'
                ? latest
                : std::make_shared<std::string>("gpuscope: GET /metrics\n");
    header_ = format(
        "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: {}\r\n"
        "Allow: GET, HEAD\r\nConnection: close\r\n\r\n",
        status, body_->size());
    const std::array<asio::const_buffer, 2> parts{asio::buffer(header_),
                                                  asio::buffer(*body_, head ? 0 : SIZE_MAX)};
    // By default Asio writes 64 kB at a time.
    const auto all_at_once = [](error_code error, size_t) -> size_t { return error ? 0 : SIZE_MAX; };
    asio::async_write(socket_, parts, all_at_once, [self = shared_from_this()](error_code, size_t) {});
  }

  Tcp::socket socket_;
  asio::steady_timer deadline_;
  boost::beast::flat_static_buffer<kLongestRequest> buffer_;
  http::request_parser<http::empty_body> parser_;
  std::string header_;
  Page body_;
};

Tcp::endpoint endpoint_of(asio::io_context& io, const std::string& text) {
  const size_t colon = text.rfind(':');
  const std::string port = colon == std::string::npos ? "" : text.substr(colon + 1);
  if (port.empty() || port.find_first_not_of("0123456789") != std::string::npos ||
      parse_number(port) > 65535) {
    throw UsageError(format("--listen takes HOST:PORT, such as 0.0.0.0:9410, and not '{}'", text));
  }
  std::string host = colon == 0 ? "0.0.0.0" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return *Tcp::resolver(io).resolve(host, port, Tcp::resolver::numeric_service).begin();
}

}  // namespace

class MetricsServer::Listener {
 public:
  explicit Listener(const std::string& address) : acceptor_(io_, endpoint_of(io_, address)), pause_(io_) {}
  ~Listener() {
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

  Tcp::endpoint endpoint() const { return acceptor_.local_endpoint(); }

  void publish(Page page) {
    asio::post(io_, [this, page = std::move(page)] { page_ = page; });
    if (thread_.joinable()) return;
    asio::post(io_, [this] { accept(); });
    thread_ = std::thread([this] { io_.run(); });
  }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, Tcp::socket socket) {
      // A real scrape is over in milliseconds, so when there is no room the oldest connection is no scrape.
      std::erase_if(open_, [](const auto& exchange) { return exchange.expired(); });
      if (!open_.empty() && (error || open_.size() >= kMostConnections)) {
        open_.front().lock()->drop();
        open_.pop_front();
      }
      if (error) {
        pause_.expires_after(std::chrono::milliseconds(1));
        return pause_.async_wait([this](error_code) { accept(); });
      }
      const auto exchange = std::make_shared<Exchange>(std::move(socket));
      open_.push_back(exchange);
      exchange->start(page_);
      accept();
    });
  }

  asio::io_context io_{1};
  Tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  Page page_;
  std::deque<std::weak_ptr<Exchange>> open_;
  std::thread thread_;
};

MetricsServer::MetricsServer(const std::string& host_and_port) try
    : listener_(std::make_unique<Listener>(host_and_port)) {
} catch (const boost::system::system_error& error) {
  throw Error(format("cannot listen on {}: {}", host_and_port, error.code().message()));
}

MetricsServer::~MetricsServer() = default;

std::string MetricsServer::address() const {
  const Tcp::endpoint endpoint = listener_->endpoint();
  const std::string host = endpoint.address().to_string();
  return format("{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host, endpoint.port());
}

void MetricsServer::publish(std::string page) {
  listener_->publish(std::make_shared<std::string>(std::move(page)));
}

}  // namespace gpuscope
