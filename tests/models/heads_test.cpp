#include <cmath>
#include <numbers>
#include <numeric>

#include <ATen/ops/from_blob.h>

#include "harl/kernels/scratch.hpp"
#include "harl/models/heads/box_heads.hpp"
#include "tests/support/checks.hpp"

namespace harl::testing {
namespace {

using doctest::Approx;

/// One row of outputs, made a distribution.
struct Row {
  Row(const ActionHead& head, std::vector<float> values, std::vector<uint8_t> available = {})
      : outputs(std::move(values)),
        mask(std::move(available)),
        distribution(head.distribution_width()) {
    const std::array<const uint8_t*, 1> masks = {mask.empty() ? nullptr : mask.data()};
    head.distribute({outputs.data(), 1, static_cast<int>(outputs.size()), 0}, masks,
                    {distribution.data(), 1, head.distribution_width(), 0});
  }

  at::Tensor output_tensor(int rows) {
    return at::from_blob(outputs.data(), {1, std::ssize(outputs)}, at::kFloat).repeat({rows, 1});
  }
  at::Tensor mask_tensor(int rows) {
    if (mask.empty()) return {};
    return at::from_blob(mask.data(), {1, std::ssize(mask)}, at::kBool).repeat({rows, 1});
  }

  std::vector<float> outputs;
  std::vector<uint8_t> mask;
  std::vector<float> distribution;
};

void check_entropy(const ActionHead& head, Row row, double expected) {
  CHECK(head.entropy(row.distribution.data()) == Approx(expected));
  for (const int rows : {1, 2, 7}) {
    const at::Tensor entropy = head.entropy(row.output_tensor(rows), row.mask_tensor(rows));
    CHECK(entropy.sizes().vec() == std::vector<int64_t>{rows});
    CHECK(entropy.mean().item<double>() == Approx(expected));
  }
}

TEST_CASE("entropy equals its closed form at any batch size, for every head") {
  const auto discrete = make_categorical_head(Space::discrete(4), 1);
  check_entropy(*discrete, {*discrete, {5, 5, 9, 5}, {1, 1, 0, 1}}, std::log(3));
  const auto multi = make_categorical_head(Space::multi_discrete({2, 3}), 1);
  check_entropy(*multi, {*multi, {0, 0, 1, 1, 1}}, std::log(6));
  const auto binary = make_bernoulli_head(3, 1);
  check_entropy(*binary, {*binary, {0, 0, 0}, {1, 0, 1}}, std::log(4));
  const auto box = make_gaussian_head(2, 1, 1, 0.5);
  check_entropy(*box, {*box, {3, -3, 0, 0}},
                std::log(2 * std::numbers::pi * std::numbers::e * 0.25 * 0.25));
}

TEST_CASE("a MultiDiscrete action has one joint probability, and each part its own mask") {
  const auto head = make_categorical_head(Space::multi_discrete({2, 3}), 1);
  const Row row(*head, {0, std::log(3.0F), 7, 1, 1}, {1, 1, 0, 1, 1});
  float log_prob = 0;
  head->log_probs(row.distribution.data(), std::array{1.0F, 2.0F}.data(), &log_prob);
  CHECK(head->log_prob_width() == 1);
  CHECK(std::exp(log_prob) == Approx(0.75 * 0.5));
}

TEST_CASE("no forbidden action comes in a million draws, also among 2,000") {
  for (const int count : {5, 2000}) {
    RandomStream random(count);
    std::vector<float> logits(count);
    std::vector<uint8_t> mask(count);
    for (int i = 0; i < count; ++i) {
      mask[i] = i % 4 == 1 || i % 4 == 2;
      logits[i] = mask[i] ? random.normal() - 50 : 50;
    }
    const auto head = make_categorical_head(Space::discrete(count), 1);
    const Row row(*head, logits, mask);
    int forbidden = 0;
    float action = 0;
    for (int draw = 0; draw < 1'000'000; ++draw) {
      head->sample(row.distribution.data(), random, &action);
      forbidden += mask.at(action) ? 0 : 1;
    }
    CHECK(forbidden == 0);
    head->mode(row.distribution.data(), &action);
    CHECK(mask.at(action) == 1);
  }
}

TEST_CASE("samples have their distribution's moments") {
  const auto moments = [](const ActionHead& head, const Row& row, int element) {
    RandomStream random(1);
    std::array<float, 2> action{};
    double sum = 0;
    double squares = 0;
    for (int draw = 0; draw < 100'000; ++draw) {
      head.sample(row.distribution.data(), random, action.data());
      sum += action[element] / 1e5;
      squares += action[element] * action[element] / 1e5;
    }
    return std::array{sum, std::sqrt(squares - sum * sum)};
  };
  const auto box = make_gaussian_head(2, 1, 1, 0.5);
  CHECK(largest_difference(moments(*box, {*box, {3, -2, 0, 0}}, 1), std::array{-2.0, 0.25}) <
        0.005);
  const auto discrete = make_categorical_head(Space::discrete(2), 1);
  CHECK(largest_difference(moments(*discrete, {*discrete, {0, std::log(4.0F)}}, 0),
                           std::array{0.8, 0.4}) < 0.005);
  const auto binary = make_bernoulli_head(2, 1);
  const Row coins(*binary, {std::log(4.0F), 9}, {1, 0});
  CHECK(largest_difference(moments(*binary, coins, 0), std::array{0.8, 0.4}) < 0.005);
  CHECK(moments(*binary, coins, 1)[0] == 0);
}

/// Integrals over the density of a head of one dimension, whose Box goes from 2 to 6.
struct Integrals {
  Integrals(const ActionHead& head, const Row& row, const Row& other) {
    constexpr int kPoints = 20'000;
    for (int point = 0; point < kPoints; ++point) {
      const float action = 2 + 4 * (point + 0.5F) / kPoints;
      std::array<float, 2> log_probs{};
      head.log_probs(row.distribution.data(), &action, log_probs.data());
      head.log_probs(other.distribution.data(), &action, &log_probs[1]);
      // The head's own units go from -1 to 1.
      const double share = std::exp(log_probs[0]) * 2 / kPoints;
      mass += share;
      mean += share * action;
      squares += share * action * action;
      entropy -= share * log_probs[0];
      kl += share * (log_probs[0] - log_probs[1]);
    }
  }

  double mass = 0;
  double mean = 0;
  double squares = 0;
  double entropy = 0;
  double kl = 0;
};

TEST_CASE("a bounded head's density has mass 1, and is that of its samples, entropy and KL") {
  const std::vector<ActionScale> scales = {{4, 2}};
  const auto gaussian = [] {
    return std::make_unique<GaussianHead>(1, 1, 1, 1, std::vector<ActionScale>());
  };
  for (const auto& head : {make_beta_head(1, scales), make_squashed_head(gaussian(), scales)}) {
    const Row row(*head, {0.8F, 0.3F});
    const Row other(*head, {-0.2F, 1.5F});
    const Integrals expected(*head, row, other);
    CHECK(expected.mass == Approx(1).epsilon(1e-4));
    CHECK(head->entropy(row.distribution.data()) == Approx(expected.entropy).epsilon(1e-4));
    CHECK(head->kl(row.distribution.data(), other.distribution.data(), KlForm::kExact) ==
          Approx(expected.kl).epsilon(1e-4));

    RandomStream random(1);
    std::vector<float> actions(100'000);
    for (float& action : actions) head->sample(row.distribution.data(), random, &action);
    CHECK(std::ranges::min(actions) >= 2);
    CHECK(std::ranges::max(actions) <= 6);
    CHECK(std::accumulate(actions.begin(), actions.end(), 0.0) / 1e5 ==
          Approx(expected.mean).epsilon(2e-3));
    CHECK(std::inner_product(actions.begin(), actions.end(), actions.begin(), 0.0) / 1e5 ==
          Approx(expected.squares).epsilon(4e-3));
    for (const float bound : {2.0F, 6.0F}) {
      float log_prob = NAN;
      head->log_probs(row.distribution.data(), &bound, &log_prob);
      CHECK(std::isfinite(log_prob));
    }
  }
}

TEST_CASE("a Dict's action has one joint probability, and each part its own mask") {
  const Space first = Space::discrete(2);
  const Space last = Space::discrete(3);
  std::vector<std::unique_ptr<ActionHead>> parts;
  parts.push_back(make_categorical_head(first, 1));
  parts.push_back(make_gaussian_head(1, 1, 1, 2));
  parts.push_back(make_categorical_head(last, 1));
  const auto head = make_mixed_head(
      Space::dict({{"a", first}, {"b", Space::unbounded(1)}, {"c", last}}), std::move(parts));
  const Row row(*head, {0, std::log(3.0F), 5, 0, 9, 1, 1}, {1, 1, 0, 1, 1});
  float log_prob = 0;
  head->log_probs(row.distribution.data(), std::array{1.0F, 6.0F, 2.0F}.data(), &log_prob);
  const double density = std::exp(-0.5) / std::sqrt(2 * std::numbers::pi);
  CHECK(std::exp(log_prob) == Approx(0.75 * density * 0.5));
  check_entropy(
      *head, row,
      -0.25 * std::log(0.25) - 0.75 * std::log(0.75) - std::log(density) + std::numbers::ln2);
}

void check_kl(const ActionHead& head, Row old, Row now, KlForm form, double expected) {
  CHECK(head.kl(old.distribution.data(), now.distribution.data(), form) == Approx(expected));
  CHECK(head.kl(old.output_tensor(1), now.output_tensor(1), old.mask_tensor(1), form)
            .item<double>() == Approx(expected));
}

TEST_CASE("the KL has its closed form") {
  const auto discrete = make_categorical_head(Space::discrete(3), 1);
  const Row even(*discrete, {0, 0, 4}, {1, 1, 0});
  const Row uneven(*discrete, {0, std::log(3.0F), -4}, {1, 1, 0});
  const double exact = 0.5 * std::log(0.5 / 0.25) + 0.5 * std::log(0.5 / 0.75);
  check_kl(*discrete, even, uneven, KlForm::kExact, exact);
  check_kl(*discrete, even, uneven, KlForm::kHarl,
           0.5 - 1 - std::log(0.5) + 1.5 - 1 - std::log(1.5));
  const auto binary = make_bernoulli_head(1, 1);
  check_kl(*binary, {*binary, {0}}, {*binary, {std::log(3.0F)}}, KlForm::kExact, exact);
  // Deviations of 0.5 and 0.75, and means 1 apart.
  const auto box = make_gaussian_head(1, 1, 1, 1);
  check_kl(*box, {*box, {0, 0}}, {*box, {1, std::log(3.0F)}}, KlForm::kExact,
           std::log(1.5) + (0.25 + 1) / (2 * 0.5625) - 0.5);
}

}  // namespace
}  // namespace harl::testing
