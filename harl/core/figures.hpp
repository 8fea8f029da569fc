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

/// Averages each figure over the lists that have it.
class MeanOfFigures {
 public:
  void add(const Figures& figures) {
    for (const Figure& figure : figures) {
      const size_t place = std::ranges::find(mean_, figure.name, &Figure::name) - mean_.begin();
      if (place == mean_.size()) {
        mean_.push_back(figure);
        counts_.push_back(0);
      }
      mean_[place].value += (figure.value - mean_[place].value) / ++counts_[place];
    }
  }

  const Figures& mean() const { return mean_; }

 private:
  Figures mean_;
  std::vector<int> counts_;
};

}  // namespace harl
