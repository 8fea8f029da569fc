#pragma once

#include <stdexcept>

namespace harl {

/// Bad usage, a bad config or a bad input file. The command line exits with status 2.
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A run that cannot go on. The command line exits with status 1.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A NaN or an infinity in an observation, reward, action, loss or gradient.
class NonFiniteError : public RunError {
 public:
  using RunError::RunError;
};

}  // namespace harl
