#pragma once

#include <cmath>
#include <vector>

namespace harl {

// Elo's scale: a lead of 400 stands for odds of ten to one. A draw counts as half a win.

inline double expected_score(double lead) { return 1 / (1 + std::pow(10, -lead / 400)); }

/// The ratings under which the results are most likely (Bradley and Terry, 1952), with a mean of 0.
/// `scores[i][j]` is the mean score of i against j, over `games` games. Each pair is given one more
/// draw, which keeps the rating of a player who has won everything finite.
std::vector<double> fit_ratings(const std::vector<std::vector<double>>& scores, double games);

}  // namespace harl
