// The steps of attention within many small groups of tokens. Each head has an equal share of the
// columns. Weights have a row for each [group][head][query], and a column for each key.
#pragma once

#include "harl/core/util/range.hpp"
#include "harl/kernels/matrix.hpp"

namespace harl {

/// A score that gets a weight of exactly 0.
constexpr float kUnseenScore = -1e30F;

/// Some of the tokens of each group, whose rows follow one another.
struct Tokens {
  int groups() const { return rows.rows / per_group; }
  float* at(int group, int token) const { return rows[group * per_group + used.begin + token]; }

  Matrix rows;
  int per_group;
  Range used;
};

/// Each weight becomes, or grows by, the dot product of its query and its key.
void match_tokens(const Tokens& queries, const Tokens& keys, int heads, Matrix weights,
                  bool accumulate);

/// The softmax of each row times `scale`, in place.
void softmax_rows(Matrix scores, float scale);

/// Multiplies each row of `change` by that softmax's Jacobian, which is symmetric.
void softmax_slope(ConstMatrix weights, float scale, Matrix change);

/// Each query's row becomes, or grows by, the weighted sum of the keys' rows.
void mix_keys(ConstMatrix weights, const Tokens& keys, int heads, const Tokens& queries,
              bool accumulate);

/// The same the other way round.
void mix_queries(ConstMatrix weights, const Tokens& queries, int heads, const Tokens& keys,
                 bool accumulate);

}  // namespace harl
