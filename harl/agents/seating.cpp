#include "harl/agents/seating.hpp"

#include <algorithm>
#include <array>

#include "harl/core/util/errors.hpp"
#include "harl/core/util/text.hpp"
#include "harl/kernels/scratch.hpp"

namespace harl {
namespace {

/// What an actor carries from step to step.
constexpr std::array kMemories = {&ActorBuffer::rnn_states, &ActorBuffer::previous_actions,
                                  &ActorBuffer::noise};

bool fits(const Rollout& bench, const Roster& roster) {
  return std::ranges::all_of(bench.agents, [&](const ActorBuffer& agent) {
    const ActorWidths widths = roster.actor(agent.agent_id).widths();
    return widths.rnn_state == agent.rnn_states.width() &&
           widths.log_probs == agent.action_log_probs.width() &&
           widths.previous_action == agent.previous_actions.width() &&
           widths.outputs == agent.outputs.width() && widths.noise == agent.noise.width();
  });
}

}  // namespace

Guests Guests::only(const Roster& guest, Lineup lineup) {
  return {{{lineup.guest, &guest}}, [lineup](RandomStream& /*random*/) { return lineup; }};
}

std::vector<Lineup> lineups_for(const Roster& roster, bool as_partner) {
  const auto learns = [&](int agent) {
    return dynamic_cast<const OnPolicyBase*>(&roster.actor(agent)) != nullptr;
  };
  const bool any_learns = !roster.groups(roster.lead_team()).empty();
  std::vector<Lineup> lineups;
  if (as_partner) {
    for (const int agent : roster.teams()[roster.lead_team()].agents) {
      if (learns(agent) || !any_learns) lineups.push_back({.guest = 0, .seat = agent});
    }
    return lineups;
  }
  const std::vector<std::vector<int>> sides = rival_sides(roster.teams());
  for (int side = 0; side < std::ssize(sides); ++side) {
    if (std::ranges::any_of(sides[side], learns) || !any_learns)
      lineups.push_back({.guest = 0, .side = side});
  }
  return lineups;
}

Seating::Seating(const Roster& roster, const Guests* guests, int envs)
    : roster_(roster),
      guests_(guests),
      sides_(roster.task().agents.size()),
      tables_(envs, {{},
                     std::vector<uint8_t>(sides_.size()),
                     std::vector<std::vector<float>>(sides_.size())}),
      gathered_streams_(envs) {
  const std::vector<std::vector<int>> sides = rival_sides(roster.teams());
  for (int side = 0; side < std::ssize(sides); ++side) {
    for (const int agent : sides[side]) sides_[agent] = side;
  }
}

void Seating::prepare() {
  std::map<int, const Roster*> rosters = {{Lineup::kNone, &roster_}};
  if (guests_ != nullptr) rosters.insert(guests_->rosters.begin(), guests_->rosters.end());
  bench_of_.clear();
  for (const auto& [guest, roster] : rosters) {
    const Roster& own = *roster;
    const auto found =
        std::ranges::find_if(benches_, [&](const Rollout& bench) { return fits(bench, own); });
    bench_of_[guest] =
        found != benches_.end()
            ? &*found
            : &benches_.emplace_back(own.make_rollout(1, static_cast<int>(tables_.size())));
  }
}

bool Seating::acts_row_by_row() const {
  return roster_.acts_row_by_row() &&
         (guests_ == nullptr || std::ranges::all_of(guests_->rosters, [](const auto& guest) {
            return guest.second->acts_row_by_row();
          }));
}

bool Seating::is_guest(int agent, int env) const {
  const Lineup& lineup = tables_[env].lineup;
  if (!lineup.has_guest()) return false;
  if (lineup.seat == Lineup::kNone) return sides_[agent] != lineup.side;
  return agent != lineup.seat && sides_[agent] == sides_[lineup.seat];
}

void Seating::act(Rollout& rollout, int t, Range envs, std::span<RandomStream> random,
                  bool deterministic) {
  Scratch scratch;
  const std::span<int> present = scratch.array<int>(envs.size() + 1);
  for (int env = envs.begin; env < envs.end; ++env) {
    begin_step(rollout, t, env, random[env]);
    present[env - envs.begin] = tables_[env].lineup.guest;
  }
  present.back() = Lineup::kNone;
  std::ranges::sort(present);
  for (const int guest : std::span(present.begin(), std::ranges::unique(present).begin())) {
    const Roster& roster = guest == Lineup::kNone ? roster_ : *guests_->rosters.at(guest);
    play({rollout, t, guest, roster, *bench_of_.at(guest)}, envs, random, deterministic);
  }
}

void Seating::begin_step(Rollout& rollout, int t, int env, RandomStream& random) {
  if (rollout.agents[0].masks(t, env) == 0) {
    Table& table = tables_[env];
    if (guests_ != nullptr) table.lineup = guests_->draw(random);
    std::ranges::fill(table.has_moved, 0);
    for (std::vector<float>& memory : table.guest_memories) memory.clear();
  }
  for (ActorBuffer& agent : rollout.agents) {
    for (const auto memory : kMemories)
      std::ranges::copy((agent.*memory).row(t, env), (agent.*memory).row(t + 1, env).begin());
  }
}

bool Seating::is_due(const Call& call, int agent, int env) const {
  if (roster_.task().takes_turns && call.rollout.agents[agent].active_masks(call.t, env) == 0)
    return false;
  return is_guest(agent, env) == (call.guest != Lineup::kNone);
}

void Seating::play(const Call& call, Range envs, std::span<RandomStream> random,
                   bool deterministic) {
  Scratch scratch;
  const std::span<int> origins = scratch.array<int>(envs.size());
  for (const TeamMove& move : call.roster.moves()) {
    Range places{envs.begin, envs.begin};
    for (int env = envs.begin; env < envs.end; ++env) {
      if (call.guest != Lineup::kNone && call.guest != tables_[env].lineup.guest) continue;
      if (std::ranges::none_of(move.agents, [&](int agent) { return is_due(call, agent, env); }))
        continue;
      const int place = places.end++;
      origins[place - envs.begin] = env;
      gathered_streams_[place] = random[env];
      gather(call, move, env, place);
    }
    if (places.size() == 0) continue;
    call.roster.make_move(move, call.bench, 0, places, gathered_streams_, deterministic);
    for (int place = places.begin; place < places.end; ++place) {
      const int env = origins[place - envs.begin];
      random[env] = gathered_streams_[place];
      for (const int agent : move.agents) {
        if (is_due(call, agent, env)) scatter(call, agent, env, place);
      }
    }
  }
}

void Seating::gather(const Call& call, const TeamMove& move, int from_env, int to_env) {
  if (move.author == nullptr) {
    for (const int agent : move.agents) gather(call, agent, from_env, to_env);
    return;
  }
  // An algorithm's own policy may look at anything.
  for (int agent = 0; agent < std::ssize(sides_); ++agent) gather(call, agent, from_env, to_env);
  std::vector<Observations>& states = call.bench.trajectories.states;
  for (size_t view = 0; view < states.size(); ++view)
    states[view].copy_row(0, to_env, call.rollout.trajectories.states[view], call.t, from_env);
}

void Seating::gather(const Call& call, int agent, int from_env, int to_env) {
  const ActorBuffer& from = call.rollout.agents[agent];
  ActorBuffer& to = call.bench.agents[agent];
  to.obs.copy_row(0, to_env, from.obs, call.t, from_env);
  to.available_actions.copy_row(0, to_env, from.available_actions, call.t, from_env);
  to.active_masks(0, to_env) = from.active_masks(call.t, from_env);
  to.masks(0, to_env) = tables_[from_env].has_moved[agent];
  if (call.guest == Lineup::kNone) {
    for (const auto memory : kMemories)
      (to.*memory).copy_row(0, to_env, from.*memory, call.t, from_env);
    return;
  }
  std::vector<float>& kept = tables_[from_env].guest_memories[agent];
  kept.resize(to.rnn_states.width() + to.previous_actions.width() + to.noise.width());
  auto next = kept.begin();
  for (const auto memory : kMemories) {
    next = std::ranges::copy_n(next, (to.*memory).width(), (to.*memory).row(0, to_env).begin()).in;
  }
}

void Seating::scatter(const Call& call, int agent, int env, int place) {
  const ActorBuffer& from = call.bench.agents[agent];
  ActorBuffer& to = call.rollout.agents[agent];
  tables_[env].has_moved[agent] = 1;
  to.actions.copy_row(call.t, env, from.actions, 0, place);
  if (call.guest != Lineup::kNone) {
    auto next = tables_[env].guest_memories[agent].begin();
    for (const auto memory : kMemories)
      next = std::ranges::copy((from.*memory).row(1, place), next).out;
    return;
  }
  // The noise of this step may be new.
  for (const auto array :
       {&ActorBuffer::action_log_probs, &ActorBuffer::outputs, &ActorBuffer::noise}) {
    (to.*array).copy_row(call.t, env, from.*array, 0, place);
  }
  for (const auto memory : kMemories)
    (to.*memory).copy_row(call.t + 1, env, from.*memory, 1, place);
}

void Seating::serialize(const Archive& archive, int env) {
  Table& table = tables_[env];
  archive.field("has_moved", table.has_moved);
  if (guests_ == nullptr) return;
  const int last = static_cast<int>(sides_.size()) - 1;
  archive.field("guest", table.lineup.guest);
  archive.bounded_field("side", table.lineup.side, Lineup::kNone, std::ranges::max(sides_));
  archive.bounded_field("seat", table.lineup.seat, Lineup::kNone, last);
  if (table.lineup.has_guest() && !guests_->rosters.contains(table.lineup.guest)) {
    throw ConfigError(
        text("an episode has the guest {}, who is not in the pool", table.lineup.guest));
  }
  for (int agent = 0; agent <= last; ++agent)
    archive.resizable_field(text("memory{}", agent), table.guest_memories[agent]);
}

}  // namespace harl
