#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace harl {

/// A named number for the logs.
struct Metric {
  std::string name;
  double value;
};

using Metrics = std::vector<Metric>;

inline void append_metrics(Metrics& to, const std::string& prefix, const Metrics& more) {
  for (const Metric& metric : more) to.push_back({prefix + metric.name, metric.value});
}

inline std::optional<double> find_metric(const Metrics& metrics, std::string_view name) {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? std::nullopt : std::optional(found->value);
}

/// Averages each metric over the lists that have it.
class MeanOfMetrics {
 public:
  void add(const Metrics& metrics) {
    for (const Metric& metric : metrics) {
      const size_t place = std::ranges::find(mean_, metric.name, &Metric::name) - mean_.begin();
      if (place == mean_.size()) {
        mean_.push_back(metric);
        counts_.push_back(0);
      }
      mean_[place].value += (metric.value - mean_[place].value) / ++counts_[place];
    }
  }

  const Metrics& mean() const { return mean_; }

 private:
  Metrics mean_;
  std::vector<int> counts_;
};

// Released names.
using Figure = Metric;
using Figures = Metrics;
using MeanOfFigures = MeanOfMetrics;
inline void append_figures(Metrics& to, const std::string& prefix, const Metrics& more) {
  append_metrics(to, prefix, more);
}
inline std::optional<double> find_figure(const Metrics& metrics, std::string_view name) {
  return find_metric(metrics, name);
}

}  // namespace harl
