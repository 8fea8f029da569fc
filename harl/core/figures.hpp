#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace harl {

/// A named number for the logs.
struct Figure {
  std::string name;
  double value;
};

using Figures = std::vector<Figure>;

inline void append_figures(Figures& to, const std::string& prefix, const Figures& more) {
  for (const Figure& figure : more) to.push_back({prefix + figure.name, figure.value});
}

inline std::optional<double> find_figure(const Figures& figures, std::string_view name) {
  const auto found = std::ranges::find(figures, name, &Figure::name);
  return found == figures.end() ? std::nullopt : std::optional(found->value);
}

/// Averages lists that have the same names. Empty lists do not count.
class MeanOfFigures {
 public:
  void add(const Figures& figures) {
    if (figures.empty()) return;
    if (++count_ == 1) mean_ = figures;
    for (size_t i = 0; i < mean_.size(); ++i) {
      mean_[i].value += (figures.at(i).value - mean_[i].value) / count_;
    }
  }

  const Figures& mean() const { return mean_; }

 private:
  Figures mean_;
  int count_ = 0;
};

}  // namespace harl
