// A report's figures. A method's style is its place among the study's.
#pragma once

#include <string>
#include <vector>

#include "runners/report/draw/plot.hpp"
#include "runners/report/statistics/comparison.hpp"
#include "runners/report/statistics/curves.hpp"

namespace harl::report {

struct Figure {
  /// The stem of its files' names.
  std::string name;
  std::string caption;
  /// Empty if there is nothing to show.
  std::vector<Plot> plots;
  /// What it must not be read without. Its files print it, since they have no caption.
  std::string note;
};

Figure curves_figure(const Study& study, Against against);
Figure final_figure(const Study& study);
Figure aggregates_figure(const Study& study, const Comparison& comparison);
Figure improvement_figure(const Study& study, const Comparison& comparison);
Figure profile_figure(const Study& study, const Comparison& comparison);

}  // namespace harl::report
