// Crossing between Python and harl.
//
// harl always runs without Python's lock, which autograd requires and the pool's threads need, and
// takes it back for each call into Python. One Python thread at a time may be in harl, since the
// registries, the console and the signal handlers belong to the whole process.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <nlohmann/json.hpp>
#include <pybind11/pybind11.h>

#include "harl/core/config/json.hpp"
#include "harl/core/util/errors.hpp"
#include "harl/core/util/function_ref.hpp"
#include "harl/core/util/metrics.hpp"

namespace harl::bindings {

namespace py = pybind11;

// Each file adds its part of the module.
void bind_batched(py::module_& module);
void bind_learners(py::module_& module);
void bind_native_environments(py::module_& module);
void bind_networks(py::module_& module);
void bind_policy(py::module_& module);
void bind_runs(py::module_& module);
void bind_scripts(py::module_& module);
void bind_trainer(py::module_& module);

/// Has harl's exceptions reach Python as its own, or as the Python exception that caused them.
void translate_errors();

enum class Signals {
  kLeftAlone,
  /// They ask harl to stop, and reach Python once it has.
  kDeferred,
};

/// Runs `work` without Python's lock. A RunError if another thread is in harl.
void enter_harl(FunctionRef<void()> work, Signals signals);

template <class Work>
auto in_harl(const Work& work, Signals signals = Signals::kLeftAlone) {
  if constexpr (std::is_void_v<decltype(work())>) {
    enter_harl(work, signals);
  } else {
    std::optional<decltype(work())> result;
    enter_harl([&] { result.emplace(work()); }, signals);
    return *std::move(result);
  }
}

/// Whether this call has come from Python code that harl has called.
bool is_nested();

/// Python's lock, for code that the pool may call from any of its threads. Such code may not call
/// harl, on whichever thread it happens to be.
class ParallelCall {
 public:
  ParallelCall();
  ~ParallelCall();
  ParallelCall(const ParallelCall&) = delete;
  ParallelCall& operator=(const ParallelCall&) = delete;

 private:
  py::gil_scoped_acquire lock_;
};

/// A Python object that harl's code can copy and drop without Python's lock.
using Shared = std::shared_ptr<const py::object>;
Shared share(py::object object);

/// Bytes that are not UTF-8, as in a path, survive.
py::str to_str(const std::string& words);
py::dict to_dict(const Metrics& metrics);
/// From a dictionary of floats.
Metrics to_metrics(const py::handle& metrics);

/// What Python may use of harl's for a while only, and for one thing at a time.
template <class T>
class Borrowed {
 public:
  /// `expiry` is the error once it has been taken back.
  Borrowed(T& thing, std::string expiry) : thing_(&thing), expiry_(std::move(expiry)) {}

  template <class Work>
  auto use(const Work& work, Signals signals = Signals::kLeftAlone) {
    return in_harl(
        [&] {
          if (thing_ == nullptr) throw ConfigError(expiry_);
          if (is_in_use_) throw ConfigError("it cannot be used from code that it is calling");
          const Use mark(is_in_use_);
          return work(*thing_);
        },
        signals);
  }

  void take_back() { thing_ = nullptr; }
  bool is_taken_back() const { return thing_ == nullptr; }

 private:
  struct Use {
    explicit Use(bool& flag) : in_use(flag) { in_use = true; }
    ~Use() { in_use = false; }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

    bool& in_use;
  };

  T* thing_;
  std::string expiry_;
  bool is_in_use_ = false;
};

/// Lends a thing for as long as it lasts itself.
template <class T>
class Loan {
 public:
  Loan(T& thing, std::string expiry)
      : borrowed_(std::make_shared<Borrowed<T>>(thing, std::move(expiry))) {}
  ~Loan() { borrowed_->take_back(); }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  const std::shared_ptr<Borrowed<T>>& borrowed() const { return borrowed_; }

 private:
  std::shared_ptr<Borrowed<T>> borrowed_;
};

template <class T>
using BorrowedClass = py::class_<Borrowed<T>, std::shared_ptr<Borrowed<T>>>;

}  // namespace harl::bindings
