#include "remote/http_client.hpp"

#include <curl/curl.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <ctime>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include "core/host.hpp"
#include "core/per_process.hpp"
#include "core/shared_library.hpp"
#include "core/text.hpp"
#include "core/trace.hpp"
#include "io/url.hpp"
#include "remote/settings.hpp"
#include "storage/quiet_thread.hpp"

namespace reelfeed {
namespace {

/// libcurl and its TLS library have locks and state of their own, which a fork or the exit
/// handlers must not find in use. So threads hold this lock, shared, while they are inside them.
pthread_rwlock_t curl_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

class InsideCurl {
 public:
  InsideCurl() { pthread_rwlock_rdlock(&curl_gate); }
  InsideCurl(const InsideCurl&) = delete;
  InsideCurl& operator=(const InsideCurl&) = delete;
  ~InsideCurl() { pthread_rwlock_unlock(&curl_gate); }
};

/// The wait is limited, as libcurl can hang on a name server.
bool close_curl_gate() {
  timespec limit{};
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_sec += 2;
  return pthread_rwlock_timedwrlock(&curl_gate, &limit) == 0;
}

thread_local bool closed_curl_gate = false;
[[maybe_unused]] const int kForksWaitForCurl =
    pthread_atfork([] { closed_curl_gate = close_curl_gate(); },
                   [] {
                     if (closed_curl_gate) pthread_rwlock_unlock(&curl_gate);
                   },
                   [] { curl_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP; });

struct CurlApi {
  SharedLibrary library{{"libcurl.so.4", "libcurl-gnutls.so.4"},
                        "install libcurl 7.68 or later to read URLs"};
// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member of that name.
#define REELFEED_CURL(name) \
  decltype(&curl_##name) name = library.get<decltype(curl_##name)>("curl_" #name)
  // NOLINTEND(bugprone-macro-parentheses)
  REELFEED_CURL(global_init);
  REELFEED_CURL(easy_init);
  REELFEED_CURL(easy_setopt);
  REELFEED_CURL(easy_getinfo);
  REELFEED_CURL(easy_strerror);
  REELFEED_CURL(easy_cleanup);
  REELFEED_CURL(slist_append);
  REELFEED_CURL(slist_free_all);
  REELFEED_CURL(multi_init);
  REELFEED_CURL(multi_setopt);
  REELFEED_CURL(multi_add_handle);
  REELFEED_CURL(multi_remove_handle);
  REELFEED_CURL(multi_perform);
  REELFEED_CURL(multi_poll);
  REELFEED_CURL(multi_wakeup);
  REELFEED_CURL(multi_info_read);
  REELFEED_CURL(multi_cleanup);
#undef REELFEED_CURL
};

const CurlApi& libcurl() try {
  const InsideCurl inside;
  static const CurlApi api = [] {
    CurlApi loaded;
    if (loaded.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) throw Error("libcurl cannot start");
    // This is registered after the TLS library's own exit handler, so it runs before that.
    std::atexit([] { close_curl_gate(); });
    return loaded;
  }();
  return api;
} catch (const DeviceError& error) {
  throw UsageError(error.what());
}

/// One request. From when it is added to a loop until it is `over`, only that loop's thread may
/// touch anything but the atomics.
class HttpExchange {
 public:
  HttpExchange(const CurlApi& curl, const HttpRequest& request) : curl_(curl), request_(request) {}

  void begin(CURLM* multi) {
    easy_ = curl_.easy_init();
    if (!easy_) {
      result = CURLE_OUT_OF_MEMORY;
      return;
    }
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PRIVATE, this);
    set(CURLOPT_ERRORBUFFER, detail_.data());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "reelfeed");
    // A store limits the rate of each connection, and HTTP/2 would put all requests on one.
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_BUFFERSIZE, 128L << 10);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &on_body);
    set(CURLOPT_WRITEDATA, this);
    set(
        CURLOPT_SOCKOPTFUNCTION, +[](void*, curl_socket_t socket, curlsocktype) {
          fcntl(socket, F_SETFD, FD_CLOEXEC);
          return int{CURL_SOCKOPT_OK};
        });
    if (!request_.out.empty()) {
      const std::int64_t last = request_.offset + std::ssize(request_.out) - 1;
      set(CURLOPT_RANGE, fmt::format("{}-{}", request_.offset, last).c_str());
    }
    for (const std::string& line : request_.headers) {
      headers_ = curl_.slist_append(headers_, line.c_str());
    }
    set(CURLOPT_HTTPHEADER, headers_);
    if (!request_.user.empty()) {
      set(CURLOPT_USERNAME, request_.user.c_str());
      set(CURLOPT_PASSWORD, request_.password.c_str());
    }
    // In a key, ".." is a name like any other.
    set(CURLOPT_PATH_AS_IS, 1L);
    if (!ca_bundle_.empty()) set(CURLOPT_CAINFO, ca_bundle_.c_str());
    if (!result && curl_.multi_add_handle(multi, easy_) != CURLM_OK) result = CURLE_FAILED_INIT;
  }

  void end(CURLM* multi) {
    if (!easy_) return;
    char* location = nullptr;
    curl_.easy_getinfo(easy_, CURLINFO_REDIRECT_URL, &location);
    if (location) response_.redirect = location;
    curl_.multi_remove_handle(multi, easy_);
    curl_.easy_cleanup(easy_);
    curl_.slist_free_all(headers_);
  }

  HttpResponse take_response() {
    const CURLcode code = result.value_or(CURLE_ABORTED_BY_CALLBACK);
    if (code == CURLE_OK || response_.cut_off) return std::move(response_);
    const std::string cause =
        without_secrets(trim(detail_[0] != 0 ? detail_.data() : curl_.easy_strerror(code)));
    switch (code) {
      case CURLE_COULDNT_RESOLVE_PROXY:
      case CURLE_COULDNT_RESOLVE_HOST:
      case CURLE_COULDNT_CONNECT:
      case CURLE_SSL_CONNECT_ERROR: throw DoubtfulError(cause);
      case CURLE_OPERATION_TIMEDOUT:
      case CURLE_PARTIAL_FILE:
      case CURLE_GOT_NOTHING:
      case CURLE_SEND_ERROR:
      case CURLE_RECV_ERROR: throw TransientError(cause);
      case CURLE_PEER_FAILED_VERIFICATION:
        throw InputError("the server's certificate is not trusted (" + cause +
                         "); SSL_CERT_FILE names a file of others to trust");
      default: throw InputError(cause);
    }
  }

  std::optional<CURLcode> result;
  bool begun = false;
  std::atomic<bool> abandoned{false};
  std::atomic<Clock::time_point> last_heard{Clock::now()};
  bool over = false;  ///< The loop's lock guards it.
  std::condition_variable ended;

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_.easy_setopt(easy_, option, value);
    if (code != CURLE_OK) result = code;
  }

  static std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* opaque) {
    constexpr std::size_t kMostHeaders = 256;
    auto& self = *static_cast<HttpExchange*>(opaque);
    self.last_heard = Clock::now();
    const std::string_view line(data, size);
    if (line.starts_with("HTTP/")) {
      self.response_ = {};
      self.response_.status = parse_number<int>(line.substr(line.find(' ') + 1, 3)).value_or(0);
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      const std::string_view value = line.substr(colon + 1);
      self.response_.headers[lower_case(line.substr(0, colon))] =
          trim(value.substr(0, value.find_first_of("\r\n")));
    }
    return self.response_.headers.size() > kMostHeaders ? 0 : size;
  }

  static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* opaque) {
    constexpr std::size_t kMostListingBytes = 64 << 20;
    constexpr std::size_t kMostErrorBytes = 256 << 10;
    auto& self = *static_cast<HttpExchange*>(opaque);
    self.last_heard = Clock::now();
    HttpResponse& response = self.response_;
    const std::span<std::uint8_t> out = self.request_.out;
    const bool good = response.status == 200 || response.status == 206;
    if (good && !out.empty()) {
      response.cut_off = size > out.size() - response.count;
      if (response.cut_off) return 0;
      std::copy_n(data, size, out.begin() + response.count);
      response.count += static_cast<std::int64_t>(size);
      return size;
    }
    response.cut_off = response.body.size() > (good ? kMostListingBytes : kMostErrorBytes);
    response.body.append(data, size);
    return response.cut_off ? 0 : size;
  }

  const CurlApi& curl_;
  const HttpRequest& request_;
  const std::string ca_bundle_ = request_.ca_bundle.empty()
                                     ? first_variable({"SSL_CERT_FILE", "CURL_CA_BUNDLE"})
                                     : request_.ca_bundle;
  CURL* easy_ = nullptr;
  curl_slist* headers_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  HttpResponse response_;
};

/// A thread that drives many exchanges, and keeps their connections for the next ones. It ends, and
/// closes them, when it has had no work for a while.
class CurlLoop {
 public:
  int load() const { return load_; }

  /// Returns when the exchange is over, and throws only then.
  void perform(const CurlApi& curl, HttpExchange& exchange, const Store::Check& check) {
    std::unique_lock lock(mutex_);
    if (!running_) {
      quiet_thread("reelfeed-http", [this, &curl] { run(curl); }).detach();
      running_ = true;
    }
    added_.push_back(&exchange);
    ++load_;
    if (multi_) curl.multi_wakeup(multi_);
    const auto is_over = [&] { return exchange.over; };
    while (!exchange.ended.wait_for(lock, std::chrono::milliseconds(50), is_over)) {
      try {
        check();
      } catch (...) {
        exchange.abandoned = true;
        if (multi_) curl.multi_wakeup(multi_);
        exchange.ended.wait(lock, is_over);
        throw;
      }
    }
  }

 private:
  void run(const CurlApi& curl) {
    constexpr double kIdleSeconds = 20;
    CURLM* multi = nullptr;
    {
      const InsideCurl inside;
      multi = curl.multi_init();
      // It counts the busy ones too, of all servers.
      curl.multi_setopt(multi, CURLMOPT_MAXCONNECTS, 1024L);
    }
    std::list<HttpExchange*> active;
    for (auto last_work = Clock::now();;) {
      {
        const std::lock_guard lock(mutex_);
        active.splice(active.end(), added_);
        if (!active.empty()) last_work = Clock::now();
        running_ = seconds_since(last_work) < kIdleSeconds;
        multi_ = running_ ? multi : nullptr;
        if (!running_) break;
      }
      for (HttpExchange* exchange : advance(curl, multi, active)) {
        const std::lock_guard lock(mutex_);
        --load_;
        exchange->over = true;
        exchange->ended.notify_one();
      }
      curl.multi_poll(multi, nullptr, 0, 1000, nullptr);
    }
    const InsideCurl inside;
    curl.multi_cleanup(multi);
  }

  /// Removes the exchanges that are over from `active`, and returns them.
  static std::vector<HttpExchange*> advance(const CurlApi& curl, CURLM* multi,
                                            std::list<HttpExchange*>& active) {
    const InsideCurl inside;
    for (HttpExchange* exchange : active) {
      if (!std::exchange(exchange->begun, true)) exchange->begin(multi);
    }
    int count = 0;
    curl.multi_perform(multi, &count);
    while (const CURLMsg* message = curl.multi_info_read(multi, &count)) {
      void* exchange = nullptr;
      curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &exchange);
      static_cast<HttpExchange*>(exchange)->result = message->data.result;
    }
    std::vector<HttpExchange*> over;
    active.remove_if([&](HttpExchange* exchange) {
      if (!exchange->result && !exchange->abandoned) return false;
      exchange->end(multi);
      over.push_back(exchange);
      return true;
    });
    return over;
  }

  std::atomic<int> load_{0};
  std::mutex mutex_;
  bool running_ = false;
  CURLM* multi_ = nullptr;
  std::list<HttpExchange*> added_;
};

/// One core decrypts only so much, so a large host has several loops. The first are preferred, as
/// they have the open connections.
struct CurlLoops {
  CurlLoop& choose() {
    constexpr int kLightLoad = 8;
    const auto light =
        std::ranges::find_if(loops, [](const CurlLoop& loop) { return loop.load() < kLightLoad; });
    return light != loops.end() ? *light : *std::ranges::min_element(loops, {}, &CurlLoop::load);
  }

  std::vector<CurlLoop> loops = std::vector<CurlLoop>(std::clamp(usable_cores() / 4, 1, 8));
};

}  // namespace

HttpResponse http_get(const HttpRequest& request, const Store::Check& check) {
  const CurlApi& curl = libcurl();
  const double patience = stall_seconds();
  HttpExchange exchange(curl, request);
  per_process<CurlLoops>().choose().perform(curl, exchange, [&] {
    check();
    if (seconds_since(exchange.last_heard) > patience) {
      throw TransientError(fmt::format("the server sent nothing for {} s", patience));
    }
  });
  return exchange.take_response();
}

}  // namespace reelfeed
