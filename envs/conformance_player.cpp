#include "envs/conformance_player.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "harl/core/util/finite.hpp"
#include "harl/core/util/text.hpp"

namespace harl::conformance {
namespace {

/// What slots and masks hold before they are written: a NaN that no arithmetic makes, and a byte
/// that is neither 0 nor 1.
constexpr uint32_t kStaleFloat = 0x7fc57a1e;
constexpr uint8_t kStaleByte = 0xa5;
/// Spare elements behind a slot or mask, which show a write past its end.
constexpr int kMargin = 64;

bool stale_float(float value) { return std::bit_cast<uint32_t>(value) == kStaleFloat; }
bool stale_byte(uint8_t value) { return value == kStaleByte; }

template <class Values>
void add_bits(size_t& hash, const Values& values) {
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()),
                               std::span(values).size_bytes());
  hash = hash * 1000003 + std::hash<std::string_view>{}(bytes);
}

struct PaddedSlot {
  PaddedSlot(const Space& space, uint8_t stale_pixel)
      : values(space.value_count() + kMargin, std::bit_cast<float>(kStaleFloat)),
        pixels(space.pixel_count() + kMargin, kStaleByte),
        slot{std::span(values).first(space.value_count()),
             std::span(pixels).first(space.pixel_count())} {
    std::ranges::fill(slot.pixels, stale_pixel);
  }

  bool overrun() const {
    return !std::ranges::all_of(std::span(values).last(kMargin), stale_float) ||
           !std::ranges::all_of(std::span(pixels).last(kMargin), stale_byte);
  }

  std::vector<float> values;
  std::vector<uint8_t> pixels;
  ObservationSlot slot;
};

/// Why the values from `first` on are not in the space; empty if they are.
std::string outside(const Space& space, std::span<const float> values, int first = 0) {
  if (space.kind() == Space::Kind::kDict) {
    for (const Space& part : space.parts()) {
      if (std::string fault = outside(part, values, first); !fault.empty()) return fault;
      first += part.value_count();
    }
    return "";
  }
  for (int i = 0; i < space.value_count(); ++i) {
    const float value = values[first + i];
    if (value < space.low()[i] || value > space.high()[i]) {
      return text("holds {} in element {}, outside [{}, {}]", value, first + i, space.low()[i],
                  space.high()[i]);
    }
    if (space.kind() != Space::Kind::kBox && value != 0 && value != 1) {
      return text("holds {} in element {}, which must be 0 or 1", value, first + i);
    }
  }
  for (const int count : space.counts()) {
    if (std::ranges::count(values.subspan(first, count), 1) != 1) {
      return text("is not one-hot in elements {} to {}", first, first + count - 1);
    }
    first += count;
  }
  return "";
}

/// 0 where nothing is available. It takes one number from the stream in any case.
int draw_choice(int count, std::span<const uint8_t> mask, RandomStream& random) {
  if (mask.empty()) return random.below(count);
  int skipped = random.below(static_cast<int>(std::ranges::count(mask, 1)));
  for (int choice = 0; choice < count; ++choice) {
    if (mask[choice] == 1 && skipped-- == 0) return choice;
  }
  return 0;
}

}  // namespace

std::string_view Digest::difference(const Digest& other) const {
  if (endings != other.endings) return "endings";
  if (observations != other.observations) return "observations";
  if (state != other.state) return "states";
  if (masks != other.masks) return "masks";
  return rewards != other.rewards ? "rewards" : "statistics";
}

void add_to_hash(size_t& hash, const ObservationSlot& slot) {
  add_bits(hash, slot.values);
  add_bits(hash, slot.pixels);
}

void draw_action(const Space& space, std::span<const uint8_t> mask, RandomStream& random,
                 std::span<float> action) {
  if (space.kind() == Space::Kind::kDict) {
    return space.for_each_action_part([&](const Space& part, int first, int entry) {
      draw_action(part, mask.empty() ? mask : mask.subspan(entry), random,
                  action.subspan(first, part.action_width()));
    });
  }
  for (size_t i = 0; i < action.size(); ++i) {
    if (space.kind() == Space::Kind::kBox) {
      const double low = space.low()[i];
      const double high = space.high()[i];
      action[i] = std::isfinite(high - low) ? random.uniform(low, high)
                                            : std::clamp(random.normal(), low, high);
    } else if (space.kind() == Space::Kind::kMultiBinary) {
      action[i] = random.below(2) == 1 && (mask.empty() || mask[i] == 1) ? 1 : 0;
    } else {
      const int count = space.counts()[i];
      const size_t masked = mask.empty() ? 0 : count;
      action[i] = draw_choice(count, mask.first(masked), random);
      mask = mask.subspan(masked);
    }
  }
}

Player::Player(const EnvironmentFactory& make, uint64_t seed)
    : environment_(make()), spec_(environment_->spec()), seed_(seed) {}

RandomStream Player::action_stream(uint64_t seed, int episode) {
  return RandomStream(seed, Purpose::kActions, 0, episode);
}

Digest Player::start(int episode, int copy) {
  now_ = {.episode = episode,
          .random = RandomStream(seed_, Purpose::kEpisodes, copy, episode),
          .action_random = action_stream(seed_, episode),
          .out = std::vector<uint8_t>(spec_.agents.size()),
          .masks = std::vector<std::vector<uint8_t>>(spec_.agents.size())};
  RandomStream before = now_.random;
  environment_->reset(now_.random);
  drew_ = !std::ranges::equal(before.state(), now_.random.state());
  Digest digest;
  inspect_all(digest);
  return digest;
}

Digest Player::step() {
  const int count = spec_.agent_count();
  std::vector<std::vector<float>> actions(count);
  for (int agent = 0; agent < count; ++agent) {
    const Space& space = spec_.agents[agent].action;
    actions[agent].resize(space.action_width());
    draw_action(space, now_.masks[agent], now_.action_random, actions[agent]);
  }
  std::vector<float> rewards(count);
  std::vector<uint8_t> terminated(count);
  std::vector<uint8_t> truncated(count);
  const Outcome outcome{rewards, terminated, truncated};
  RandomStream before = now_.random;
  environment_->step(std::vector<std::span<const float>>(actions.begin(), actions.end()), outcome,
                     now_.random);
  drew_ |= !std::ranges::equal(before.state(), now_.random.state());
  ++now_.step;

  inspect_outcome(outcome);
  for (int agent = 0; agent < count; ++agent) {
    // What is said of an agent that is out already has no effect.
    if (now_.out[agent]) terminated[agent] = truncated[agent] = 0;
    now_.out[agent] = now_.out[agent] || terminated[agent] || truncated[agent];
  }
  Digest digest;
  add_bits(digest.rewards, rewards);
  add_bits(digest.endings, terminated);
  add_bits(digest.endings, truncated);
  inspect_all(digest);
  return digest;
}

bool Player::ended() const { return std::ranges::count(now_.out, 0) == 0; }

bool Player::is_absent(int agent) const {
  return (environment_->is_remote() || spec_.may_lack_agents()) && environment_->is_absent(agent);
}

Player::Snapshot Player::save() {
  Snapshot snapshot{.progress = now_};
  environment_->serialize(Archive::saving_to(snapshot.game));
  return snapshot;
}

void Player::restore(const Snapshot& snapshot) {
  now_ = snapshot.progress;
  environment_->serialize(Archive::restoring_from(snapshot.game));
}

void Player::report(std::string_view check, std::string_view subject, std::string_view fault) {
  faults_.try_emplace(
      check, text("at step {} of episode {}, {} {}", now_.step, now_.episode, subject, fault));
}

void Player::inspect_all(Digest& digest) {
  for (int agent = 0; agent < spec_.agent_count(); ++agent) {
    inspect_slot(kObservations, agent, digest.observations);
    if (spec_.state && (agent == 0 || spec_.state_per_agent)) {
      inspect_slot(kState, agent, digest.state);
    }
    if (spec_.agents[agent].has_action_mask && !ended()) inspect_mask(agent, digest.masks);
  }
  if (ended()) inspect_statistics(digest.statistics);
}

void Player::inspect_slot(std::string_view check, int agent, size_t& hash) {
  const bool is_state = check == kState;
  const Space& space = is_state ? *spec_.state : spec_.agents[agent].observation;
  const auto write = [&](const ObservationSlot& slot) {
    return is_state ? environment_->observe_state(agent, slot) : environment_->observe(agent, slot);
  };
  const auto fail = [&](std::string_view failed_check, const std::string& fault) {
    const std::string owner =
        is_state && !spec_.state_per_agent ? "" : " of " + spec_.agents[agent].name;
    report(failed_check, (is_state ? "the state" : "the observation") + owner, fault);
  };

  PaddedSlot padded(space, 0);
  const auto [values, pixels] = padded.slot;
  write(padded.slot);
  add_to_hash(hash, padded.slot);
  if (padded.overrun()) return fail(check, "was written past its end");
  if (const std::optional<int> bad = first_non_finite(values)) {
    if (stale_float(values[*bad])) return fail(check, text("has element {} unwritten", *bad));
    return fail(kFinite, text("holds {} in element {}", values[*bad], *bad));
  }
  if (!is_state && is_absent(agent)) return;  // It is given zeros, whatever its space.
  if (const std::string fault = outside(space, values); !fault.empty()) return fail(check, fault);
  if (pixels.empty()) return;

  // Any byte is a valid pixel, so an unwritten one shows only against other stale data.
  PaddedSlot again(space, 255);
  write(again.slot);
  const auto differing = std::ranges::mismatch(pixels, again.slot.pixels).in1;
  if (differing != pixels.end()) {
    fail(check, text("has pixel byte {} unwritten", differing - pixels.begin()));
  }
}

void Player::inspect_mask(int agent, size_t& hash) {
  const AgentSpec& spec = spec_.agents[agent];
  const auto fail = [&](const std::string& fault) {
    report(kMasks, "the mask of " + spec.name, fault);
  };
  const int width = spec.action.mask_width();
  std::vector<uint8_t>& mask = now_.masks[agent];
  mask.assign(width + kMargin, kStaleByte);
  environment_->available_actions(agent, std::span(mask).first(width));
  if (!std::ranges::all_of(std::span(mask).last(kMargin), stale_byte)) {
    fail("was written past its end");
  }
  mask.resize(width);
  add_bits(hash, mask);

  for (int i = 0; i < width; ++i) {
    if (stale_byte(mask[i])) return fail(text("has element {} unwritten", i));
    if (mask[i] > 1) return fail(text("holds {} in element {}, which must be 0 or 1", mask[i], i));
  }
  if (is_absent(agent)) return;
  spec.action.for_each_choice([&](int first, int count) {
    if (!now_.out[agent] && std::ranges::count(std::span(mask).subspan(first, count), 1) == 0) {
      fail(text("leaves a living agent no action in elements {} to {}", first, first + count - 1));
    }
  });
}

void Player::inspect_outcome(const Outcome& outcome) {
  std::map<std::string_view, float> team_rewards;
  for (int agent = 0; agent < spec_.agent_count(); ++agent) {
    const AgentSpec& spec = spec_.agents[agent];
    const float reward = outcome.rewards[agent];
    if (outcome.terminated[agent] > 1 || outcome.truncated[agent] > 1) {
      report(kOutcomes, spec.name, "has an ending flag that is neither 0 nor 1");
    }
    if (!std::isfinite(reward)) {
      report(kFinite, "the reward of " + spec.name, text("is {}", reward));
    } else if (spec_.rewards_are_shared && !now_.out[agent]) {
      const float shared = team_rewards.try_emplace(spec.team, reward).first->second;
      if (reward == shared) continue;
      report(kOutcomes, spec.name,
             text("earns {} and a teammate {}, but rewards_are_shared is set", reward, shared));
    }
  }
}

void Player::inspect_statistics(size_t& hash) {
  std::vector<double> values(spec_.statistics.size());
  environment_->episode_statistics(values);
  add_bits(hash, values);
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) continue;
    report(kFinite, "the statistic " + spec_.statistics[i], text("is {}", values[i]));
  }
}

}  // namespace harl::conformance
