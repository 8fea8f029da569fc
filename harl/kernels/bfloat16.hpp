// Products of factors that are rounded to bfloat16, with sums in float32. Processors multiply such
// factors two at a time, so a *pair* of neighbours along the summed dimension takes the place of
// one float, with the earlier one in its low half. Pairs are only ever copied as floats.
#pragma once

#include "harl/kernels/product.hpp"

namespace harl {

/// The pairs that hold `count` numbers. An odd last one is paired with zero.
constexpr int pairs_for(int count) { return (count + 1) / 2; }

/// pairs[i][j] holds in[i][2 j] and in[i][2 j + 1], each rounded to the nearest, with ties to even.
void pair_columns(ConstMatrix in, Matrix pairs);
/// pairs[i][j] holds in[2 i][j] and in[2 i + 1][j], rounded likewise.
void pair_rows(ConstMatrix in, Matrix pairs);

/// As `multiply`, where A and B are pairs, and k counts pairs.
void multiply_pairs(const Product& product);

/// Whether the processor multiplies pairs itself. Otherwise they are widened to floats again, which
/// is slower than never rounding them.
bool has_bfloat16_products();

}  // namespace harl
