// The module, and what works on whole runs. Options and results cross as JSON, and paths as bytes.
#include <sstream>

#include <pybind11/stl.h>

#include "harl/core/config/config.hpp"
#include "harl/core/system/installation.hpp"
#include "harl/core/util/text.hpp"
#include "python/bindings/bridge.hpp"
#include "runners/api.hpp"
#include "runners/logging/console.hpp"
#include "runners/setup/code_consent.hpp"
#include "runners/version.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/program.hpp"

namespace harl::bindings {
namespace {

template <class Action>
struct AtExit {
  ~AtExit() { action(); }
  Action action;
};

class PythonConsole : public Console {
 public:
  explicit PythonConsole(py::object console) : console_(std::move(console)) {}

  void line(const std::string& words, bool is_warning) override { tell("line", words, is_warning); }
  void progress(double done, const std::string& words) override { tell("progress", words, done); }

 private:
  template <class Detail>
  void tell(const char* method, const std::string& words, Detail detail) const {
    const py::gil_scoped_acquire lock;
    try {
      console_.attr(method)(to_str(words), detail);
    } catch (py::error_already_set& error) {
      error.discard_as_unraisable(console_);  // A run outlives its progress bar.
    }
  }

  py::object console_;
};

/// With None for the console, messages go to standard error as the command's do.
template <class Work>
py::str with_console(const py::object& console, const Work& work) {
  PythonConsole own(console);
  return to_str(in_harl(
      [&] {
        Console* earlier = redirect_console(console.is_none() ? nullptr : &own);
        const AtExit restore{[&] { redirect_console(earlier); }};
        return work();
      },
      Signals::kDeferred));
}

std::string concluded(const Json& summary) {
  if (summary.value("status", "") == "interrupted") {
    log_warning(text("interrupted and saved; pyharl.resume({}) carries on",
                     json_text(summary.at("run_dir"))));
  }
  return json_text(summary);
}

py::str train_run(const std::string& config, const std::string& options, const std::string& run_dir,
                  bool dry_run, const std::string& seeds, const py::object& console) {
  return with_console(console, [&] {
    return concluded(train({.config = config,
                            .options = parse_json(options, "the options"),
                            .run_dir = run_dir,
                            .dry_run = dry_run,
                            .seeds = seeds}));
  });
}

py::str resume_saved_run(const std::string& run_dir, const std::string& options,
                         const py::object& console) {
  return with_console(
      console, [&] { return concluded(resume({run_dir, parse_json(options, "the options")})); });
}

py::str evaluate_saved_run(const std::string& run_dir, bool best, bool sampled,
                           const std::string& options, const py::object& console) {
  return with_console(console, [&] {
    return json_text(evaluate({.run_dir = run_dir,
                               .best = best,
                               .sampled = sampled,
                               .options = parse_json(options, "the options")}));
  });
}

/// Returns what the command prints. A sweep's jobs are started with `program`.
py::str run_command(const std::vector<std::string>& words, const std::vector<std::string>& program,
                    const py::object& console) {
  return with_console(console, [&] {
    std::ostringstream printed;
    std::ostream& earlier_output = cli::print_to(printed);
    const std::vector<std::string> earlier_program = std::exchange(host_program().command, program);
    const AtExit restore{[&] {
      cli::print_to(earlier_output);
      host_program().command = earlier_program;
      withdraw_trust();
    }};
    cli::run_command_line(words);
    return printed.str();
  });
}

int run_main(const std::vector<std::string>& words, const std::vector<std::string>& program) {
  return in_harl([&] {
    host_program().command = program;
    return cli::run_command_line(words);
  });
}

}  // namespace

void bind_runs(py::module_& module) {
  module.attr("version") = harl_version();
  module.def("host", [](const std::vector<std::string>& program) {
    host_program() = {.command = program, .python = program.at(0), .shows_tracebacks = true};
  });
  module.def("train", train_run);
  module.def("resume", resume_saved_run);
  module.def("evaluate", evaluate_saved_run);
  module.def("command", run_command);
  module.def("main", run_main);
  py::class_<Config>(module, "Config")
      .def("read", [](const Config& config, const std::string& name) {
        return json_text(config.value_of(name));
      });
}

}  // namespace harl::bindings

PYBIND11_MODULE(_core, module) {
  using namespace harl::bindings;
  translate_errors();
  for (const auto bind : {bind_runs, bind_batched, bind_learners, bind_native_environments,
                          bind_networks, bind_policy, bind_scripts, bind_trainer}) {
    bind(module);
  }
}
