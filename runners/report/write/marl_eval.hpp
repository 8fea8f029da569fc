#pragma once

#include <string>
#include <vector>

#include "runners/report/read/study.hpp"

namespace harl::report {

/// The study as marl-eval's JSON: environment, task, algorithm, run, step. That library needs the
/// same algorithms and numbers of runs and steps throughout an environment; what is dropped or
/// interpolated to give it them is added to `notes`.
std::string marl_eval_json(const Study& study, std::vector<std::string>& notes);

}  // namespace harl::report
