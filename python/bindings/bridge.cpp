#include "python/bindings/bridge.hpp"

#include <thread>

#include <ATen/Parallel.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "envs/python/worker_pool.hpp"
#include "python/bindings/tensors.hpp"
#include "runners/train/interrupts.hpp"

namespace harl::bindings {
namespace {

// Python's lock guards these two.
std::thread::id thread_in_harl;
int depth = 0;

thread_local int parallel_calls = 0;

class Turn {
 public:
  Turn() {
    if (parallel_calls > 0) {
      throw RunError(
          "a network or a script cannot call pyharl, since it runs on several threads; to play a "
          "saved policy, use the option frozen or Policy.module");
    }
    if (depth > 0 && thread_in_harl != std::this_thread::get_id()) {
      throw RunError(
          "pyharl is at work on another thread; for several runs at once, use processes or "
          "pyharl.sweep");
    }
    thread_in_harl = std::this_thread::get_id();
    if (depth++ == 0) torch_threads_ = at::get_num_threads();
  }
  /// harl keeps torch to one thread, which the user's own code should not notice.
  // NOLINTNEXTLINE(bugprone-exception-escape): torch takes back the number that it has given.
  ~Turn() {
    if (--depth == 0 && at::get_num_threads() != torch_threads_)
      at::set_num_threads(torch_threads_);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  int torch_threads_ = 1;
};

void raise_as(const char* kind, const std::string& message, const std::string& traceback) {
  const py::object error = py::module_::import("pyharl.errors").attr(kind)(to_str(message));
  if (!traceback.empty()) error.attr("add_note")(to_str("In the worker:\n" + traceback));
  PyErr_SetObject(py::type::handle_of(error).ptr(), error.ptr());
}

/// Sets Python's error if one of its own has caused this one, and otherwise looks for a traceback.
bool restore_cause(const std::exception_ptr& thrown, std::string& traceback) {
  try {
    std::rethrow_exception(thrown);
  } catch (py::error_already_set& error) {
    error.restore();
    return true;
  } catch (const py::builtin_exception& error) {
    error.set_error();
    return true;
  } catch (const python::WorkerTraceback& remote) {
    traceback = remote.what();
    return false;
  } catch (const std::nested_exception& outer) {
    return outer.nested_ptr() && restore_cause(outer.nested_ptr(), traceback);
  } catch (std::exception& error) {
    return restore_error_of_autograd(error);
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 asks for this signature.
void translate(std::exception_ptr thrown) {
  std::string traceback;
  if (!thrown || restore_cause(thrown, traceback)) return;
  try {
    std::rethrow_exception(thrown);
  } catch (const ConfigError& error) {
    raise_as("ConfigError", error.what(), traceback);
  } catch (const RunError& error) {
    raise_as("RunError", error.what(), traceback);
  } catch (const c10::Error& error) {
    raise_as("RunError", error.what_without_backtrace(), traceback);
  }
}

}  // namespace

void translate_errors() { py::register_local_exception_translator(translate); }

void enter_harl(FunctionRef<void()> work, Signals signals) {
  const Turn turn;
  // Python's handlers run on its first thread, and are that thread's to defer.
  const bool defers = signals == Signals::kDeferred && syscall(SYS_gettid) == getpid();
  std::exception_ptr failure;
  try {
    const py::gil_scoped_release unlocked;
    std::optional<InterruptScope> scope;
    if (defers) scope.emplace();
    work();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (defers && PyErr_CheckSignals() != 0) throw py::error_already_set();
  if (failure) std::rethrow_exception(failure);
}

bool is_nested() { return depth > 1; }

ParallelCall::ParallelCall() { ++parallel_calls; }
ParallelCall::~ParallelCall() { --parallel_calls; }

Shared share(py::object object) {
  return {new py::object(std::move(object)), [](const py::object* own) {
            // A registry outlives the interpreter.
            if (Py_IsInitialized() == 0) return;
            const py::gil_scoped_acquire lock;
            delete own;
          }};
}

py::str to_str(const std::string& words) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(words.data(), std::ssize(words), "surrogateescape"));
}

py::dict to_dict(const Metrics& metrics) {
  py::dict all;
  for (const auto& [name, value] : metrics) all[to_str(name)] = value;
  return all;
}

Metrics to_metrics(const py::handle& metrics) {
  Metrics all;
  for (const auto& [name, value] : metrics.cast<py::dict>()) {
    all.push_back({name.cast<std::string>(), value.cast<double>()});
  }
  return all;
}

}  // namespace harl::bindings
