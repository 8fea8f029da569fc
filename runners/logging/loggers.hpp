// Weights & Biases and MLflow. Each is fed by a Python process of its own, loggers.py, which
// follows the run's metrics.jsonl. Whatever happens to it or to its server, the run goes on at full
// speed.
#pragma once

#include <filesystem>
#include <list>
#include <string>
#include <vector>

#include "harl/core/config/config.hpp"
#include "harl/core/system/process.hpp"

namespace harl {

class Loggers {
 public:
  /// An unknown logger is a ConfigError.
  explicit Loggers(const Config& config);

  /// Once the folder has its config, and the log has been taken back to the checkpoint.
  void start(const std::filesystem::path& folder);
  /// Once the summary is written. It waits a while for them to send the rest.
  void finish();

 private:
  struct Running {
    Running(std::string logger, const std::filesystem::path& folder, const std::string& project);

    std::string name;
    /// The process finishes when this closes.
    Descriptor lifeline;
    std::optional<Process> process;
  };

  std::vector<std::string> names_;
  std::string project_;
  std::list<Running> running_;
};

}  // namespace harl
