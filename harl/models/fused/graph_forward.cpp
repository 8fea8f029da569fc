#include <algorithm>
#include <cmath>
#include <numeric>

#include "harl/kernels/elementwise.hpp"
#include "harl/kernels/token_layers.hpp"
#include "harl/models/fused/graph_pass.hpp"

namespace harl {

using Kind = Layer::Kind;

GraphPass::GraphPass(const FusedLayers& layers, const Tile& tile, Matrix input, Scratch& scratch)
    : layers_(layers),
      scratch_(scratch),
      tile_(tile),
      input_(input),
      team_(layers.graph->is_of_team() ? tracks_in_a_team(tile.tracks) : 1),
      groups_(input.rows / team_),
      kept_(scratch.array<Kept>(layers.plans.size())) {
  std::ranges::fill(kept_, Kept{});
}

Tokens GraphPass::tokens(Matrix matrix) const {
  const int per_group = matrix.rows / groups_;
  return {matrix, per_group, {0, per_group}};
}

Matrix GraphPass::rows_of(Matrix matrix, int member) const {
  return member == kEveryone ? matrix
                             : Matrix{matrix[member], groups_, matrix.cols, matrix.stride * team_};
}

NormalizedRows GraphPass::normalized(int index, int member) const {
  const Matrix rows = rows_of(kept_[index].inner, member);
  return {Activation::kNone, rows, kept_[index].moments, rows};
}

Matrix GraphPass::whole(int index) {
  if (kept_[index].members < team_) {
    for (const int earlier : layer(index).inputs) whole(earlier);
    allocate(index);
    compute(index, kEveryone);
    kept_[index].members = team_;
  }
  return kept_[index].value;
}

Matrix GraphPass::of_member(int index, int member) {
  if (!layer(index).follows_actions) return rows_of(whole(index), member);
  if (kept_[index].members == member) {
    for (const int earlier : layer(index).inputs) of_member(earlier, member);
    if (member == 0) allocate(index);
    compute(index, member);
    ++kept_[index].members;
  }
  return rows_of(kept_[index].value, member);
}

void GraphPass::allocate(int index) {
  const Layer& own = layer(index);
  const FusedLayers::Plan& plan = layers_.plans[index];
  Kept& kept = kept_[index];
  const int rows = input_.rows * own.tokens;
  const auto fresh = [&] { return scratch_.matrix(rows, own.width); };
  const auto reused = [&] { return plan.overwrites_input ? input(index) : fresh(); };
  switch (own.kind) {
    case Kind::kLinear:
      kept.value = fresh();
      break;
    case Kind::kSum:
      kept.value = reused();
      break;
    case Kind::kGelu:
      kept.inner = reused();
      kept.value = fresh();
      break;
    case Kind::kNorm:
      kept.inner = reused();
      kept.value = plan.scale < 0 ? kept.inner : fresh();
      kept.moments = scratch_.array<RowMoments>(rows).data();
      break;
    default:
      // These write no whole vectors, and stale bits past the width could be denormal, and slow.
      kept.value = own.width % kPanelWidth == 0 ? fresh() : scratch_.zeros(rows, own.width);
  }
}

void GraphPass::compute(int index, int member) {
  const Layer& own = layer(index);
  const FusedLayers::Plan& plan = layers_.plans[index];
  const Matrix out = rows_of(kept_[index].value, member);
  const auto in = [&](int which) { return rows_of(input(index, which), member); };
  switch (own.kind) {
    case Kind::kSelect:
      return select(index);
    case Kind::kEarlierAction:
      return write_earlier_actions(index, member);
    case Kind::kLinear:
      return layers_.linears[plan.linear].forward(in(0), out);
    case Kind::kNorm:
      activate_and_normalize(in(0), normalized(index, member));
      if (plan.scale >= 0) layers_.scales[plan.scale].forward(normalized(index, member).rows, out);
      return;
    case Kind::kGelu:
      return gelu_and_slope(in(0), out, rows_of(kept_[index].inner, member));
    case Kind::kSum:
      return add_matrices(in(0), in(1), out);
    case Kind::kAttention:
      return attend(index, member);
    case Kind::kAverage:
      return average(index);
    case Kind::kPresence:
      return find_present(index);
    case Kind::kLinks:
      return link(index);
    default:
      for_each_piece(index, out, [&](int part, int row, std::span<float> place) {
        std::copy_n(kept_[part].value[row], place.size(), place.begin());
      });
  }
}

void GraphPass::select(int index) const {
  const Layer& own = layer(index);
  const std::vector<float>& constants = layers_.graph->constants;
  for (int row = 0; row < input_.rows; ++row) {
    const float* values = input_[row];
    const int* column = own.columns.data();
    for (int token = 0; token < own.tokens; ++token) {
      for (float& out : kept_[index].value.row(row * own.tokens + token)) {
        out = *column < input_.cols ? values[*column] : constants[*column - input_.cols];
        ++column;
      }
    }
  }
}

void GraphPass::write_earlier_actions(int index, int member) const {
  const LayerGraph& graph = *layers_.graph;
  for (int row = std::max(member, 0); row < input_.rows; row += member == kEveryone ? 1 : team_) {
    const std::span<float> code = kept_[index].value.row(row);
    std::ranges::fill(code, 0);
    const auto [own, t, env, padding] = tile_.steps[row];
    if (own == 0 || team_ == 1) {
      code[0] = graph.has_start_mark ? 1 : 0;
      continue;
    }
    const Track& earlier = tile_.tracks[own - 1];
    const bool is_out = (*earlier.active_masks)(t, env) == 0;
    const float* number = earlier.actions->row(t, env).data();
    float* out = code.data() + (graph.has_start_mark ? 1 : 0);
    for (const ActionPart& part : graph.action_parts) {
      const float chosen = is_out ? 0 : part.scale.from_action(*number);
      ++number;
      if (part.choices == 0) *out++ = chosen;
      for (int choice = 0; choice < part.choices; ++choice)
        *out++ = chosen == static_cast<float>(choice) ? 1 : 0;
    }
  }
}

void GraphPass::attend(int index, int member) {
  const Layer& own = layer(index);
  Tokens queries = tokens(input(index, 0));
  Tokens keys = tokens(input(index, 1));
  if (member != kEveryone) {
    queries.used = {member, member + 1};
    keys.used = {0, member + 1};
  }
  const int count = queries.used.size();
  const Matrix weights = kept_[index].inner =
      scratch_.matrix(groups_ * own.heads * count, keys.used.size());
  match_tokens(queries, keys, own.heads, weights, false);

  const Tokens mask = own.inputs.size() > 3 ? tokens(input(index, 3)) : Tokens{};
  for (int row = 0; row < weights.rows; ++row) {
    const int query = queries.used.begin + row % count;
    const std::span<float> scores = weights.row(row);
    if (own.is_causal) std::ranges::fill(scores.subspan(query + 1), kUnseenScore);
    if (mask.rows.data == nullptr) continue;
    const float* admitted = mask.at(row / count / own.heads, query % mask.per_group);
    for (size_t key = 0; key < scores.size(); ++key)
      scores[key] = admitted[key] == 0 ? kUnseenScore : scores[key];
  }
  softmax_rows(weights, own.score_scale());
  mix_keys(weights, {input(index, 2), keys.per_group, keys.used}, own.heads,
           {kept_[index].value, queries.per_group, queries.used}, false);
}

void GraphPass::average(int index) {
  const ConstMatrix mask = input(index, 1);
  const Matrix weights = kept_[index].inner = scratch_.matrix(mask.rows, mask.cols);
  for (int row = 0; row < mask.rows; ++row) {
    const float count = std::max(std::reduce(mask[row], mask[row] + mask.cols), 1.0F);
    for (int key = 0; key < mask.cols; ++key) weights[row][key] = mask[row][key] / count;
  }
  mix_keys(weights, tokens(input(index)), 1, tokens(kept_[index].value), false);
}

void GraphPass::find_present(int index) const {
  const ConstMatrix markers = input(index);
  const Matrix mask = kept_[index].value;
  for (int row = 0; row < markers.rows; ++row) {
    mask[row / mask.cols][row % mask.cols] =
        std::ranges::count(markers.row(row), 0) < markers.cols ? 1 : 0;
  }
}

void GraphPass::link(int index) const {
  const ConstMatrix positions = input(index);
  const Matrix mask = kept_[index].value;
  const float reach = layer(index).radius * layer(index).radius;
  for (int row = 0; row < mask.rows; ++row) {
    const int group = row / mask.cols;
    const float* present = input(index, 1)[group];
    for (int other = 0; other < mask.cols; ++other) {
      float squares = 0;
      for (int axis = 0; axis < positions.cols; ++axis) {
        const float apart = positions[row][axis] - positions[group * mask.cols + other][axis];
        squares += apart * apart;
      }
      mask[row][other] = squares > reach ? 0 : present[other];
    }
  }
}

}  // namespace harl
