#pragma once

#include <memory>
#include <string>

namespace gpuscope {

/// Answers GET /metrics with the page last published, from a thread of its own. It knows nothing of the
/// sensors, so a scrape can neither call the driver nor wait for it.
class MetricsServer {
 public:
  /// Takes the port. Connections wait until the first publish(). Throws Error or UsageError.
  explicit MetricsServer(const std::string& host_and_port);
  ~MetricsServer();

  /// With the port that the system chose, if 0 was asked for.
  std::string address() const;
  void publish(std::string page);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace gpuscope
