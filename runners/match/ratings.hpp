#pragma once

#include <cmath>
#include <vector>

namespace harl {

// Elo's scale: a lead of 400 stands for odds of ten to one. A draw counts as half a win.

inline double expected_score(double lead) { return 1 / (1 + std::pow(10, -lead / 400)); }

/// The ratings under which the results are most likely (Bradley and Terry, 1952), with a mean of 0.
/// `win_rates[i][j]` is the share of `games` games that i has won against j, and those that neither
/// won are draws. Each pair is given one more draw, which keeps the rating of a player who has won
/// everything finite.
std::vector<double> fit_ratings(const std::vector<std::vector<double>>& win_rates, double games);

}  // namespace harl
