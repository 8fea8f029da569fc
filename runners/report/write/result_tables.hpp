// A report's tables.
#pragma once

#include "runners/report/statistics/comparison.hpp"
#include "runners/report/write/table_formats.hpp"

namespace harl::report {

/// A row for each task and method.
Table final_table(const Study& study);
/// The same as papers have it: a row for each task and a column for each method.
Table final_wide_table(const Study& study);

Table aggregates_table(const Study& study, const Comparison& comparison);
Table improvement_table(const Study& study, const Comparison& comparison);
Table profile_table(const Study& study, const Comparison& comparison);

Table tasks_table(const Study& study);
/// It has no rows if all runs have the same options.
Table options_table(const Study& study);
Table runs_table(const Study& study);
/// Every logged point of every run that is drawn.
Table curves_table(const Study& study);

}  // namespace harl::report
