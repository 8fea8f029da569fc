#pragma once

#include <memory>

#include "harl/device/compute.hpp"

namespace harl {

/// LibTorch has one random generator and one set of switches for a whole process. While a scope
/// lasts they are one run's, as its last scope left them; afterwards the program has its own back.
/// So runs can take turns in a process, and each draws what it would alone.
///
/// Only users' code draws from the generator, so a process without any leaves it alone. With such
/// code, or with other switches for a GPU, scopes on different threads wait for each other.
/// LibTorch's number of threads is set to 1 and stays so, since other runs may be relying on it.
class TorchScope {
 public:
  explicit TorchScope(Compute& compute);
  ~TorchScope();
  TorchScope(const TorchScope&) = delete;
  TorchScope& operator=(const TorchScope&) = delete;

 private:
  struct Outside;

  Compute& compute_;
  std::unique_ptr<Outside> outside_;
};

}  // namespace harl
