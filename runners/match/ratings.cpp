#include "runners/match/ratings.hpp"

#include <algorithm>
#include <numeric>

namespace harl {

// Newman's (2023) iteration for the strengths, which needs far fewer rounds than Zermelo's.
std::vector<double> fit_ratings(const std::vector<std::vector<double>>& win_rates, double games) {
  constexpr int kMostRounds = 10'000;
  const size_t count = win_rates.size();
  const auto wins = [&](size_t i, size_t j) {
    return games * (win_rates[i][j] + 1 - win_rates[j][i]) / 2 + 0.5;
  };
  std::vector<double> strengths(count, 1);
  double change = 1;
  for (int round = 0; count > 1 && change > 1e-10 && round < kMostRounds; ++round) {
    change = 0;
    for (size_t i = 0; i < count; ++i) {
      double won = 0;
      double lost = 0;
      for (size_t j = 0; j < count; ++j) {
        if (j == i) continue;
        won += wins(i, j) * strengths[j] / (strengths[i] + strengths[j]);
        lost += wins(j, i) / (strengths[i] + strengths[j]);
      }
      change = std::max(change, std::abs(std::log(won / lost / strengths[i])));
      strengths[i] = won / lost;
    }
  }
  std::vector<double> ratings(count);
  std::ranges::transform(strengths, ratings.begin(),
                         [](double strength) { return 400 * std::log10(strength); });
  const double mean = std::reduce(ratings.begin(), ratings.end()) / static_cast<double>(count);
  for (double& rating : ratings) rating -= mean;
  return ratings;
}

}  // namespace harl
