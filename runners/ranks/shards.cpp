#include "runners/ranks/shards.hpp"

#include <algorithm>

#include "harl/core/util/text.hpp"
#include "runners/storage/safetensors.hpp"

namespace harl {
namespace {

/// A scope for each environment, under its number in the whole run.
constexpr std::string_view kEnvironments = "envs.";
/// Flat arrays, in the order of the environments.
constexpr std::string_view kFirstSteps = "rollout.";

}  // namespace

void fail_together(const Ranks& ranks, FunctionRef<void()> play) {
  if (ranks.size() == 1) return play();
  constexpr char kLearnerUnharmed = 'E';
  std::string failure;  // Its kind, and then its message.
  try {
    play();
  } catch (const RunError& error) {
    failure = text("{}on rank {}, {}",
                   dynamic_cast<const EnvironmentFailure*>(&error) ? kLearnerUnharmed : ' ',
                   ranks.rank(), error.what());
  }
  if (ranks.sum(failure.empty() ? 0 : 1) == 0) return;
  const std::vector<std::string> all = ranks.gather(failure);
  const std::string& first = *std::ranges::find_if_not(all, &std::string::empty);
  if (first[0] == kLearnerUnharmed) throw EnvironmentFailure(first.substr(1));
  throw RunError(first.substr(1));
}

std::vector<Episode> episodes_of_all_ranks(std::vector<Episode> own, const TaskSpec& task,
                                           const Ranks& ranks) {
  if (ranks.size() == 1) return own;
  std::vector<double> numbers;
  for (const Episode& episode : own) {
    const auto [guest, side, seat] = episode.lineup;
    for (const int number : {guest, side, seat, episode.length}) numbers.push_back(number);
    std::ranges::copy(episode.returns, std::back_inserter(numbers));
    std::ranges::copy(episode.statistics, std::back_inserter(numbers));
  }
  numbers = ranks.join<double>(numbers);
  std::vector<Episode> all;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const auto take = [&](size_t count) {
      const auto first = std::exchange(next, next + count);
      return std::vector(first, next);
    };
    const auto integer = [&] { return static_cast<int>(*next++); };
    const Lineup lineup{integer(), integer(), integer()};
    all.push_back({integer(), take(task.agents.size()), take(task.statistics.size()), lineup});
  }
  return all;
}

void join_shards(StoredArrays& state, const Ranks& ranks) {
  if (ranks.size() == 1) return;
  StoredArrays own;
  for (auto array = state.begin(); array != state.end();) {
    const auto here = array++;
    if (here->first.starts_with(kEnvironments) || here->first.starts_with(kFirstSteps)) {
      own.insert(state.extract(here));
    }
  }
  for (const std::string& bytes : ranks.gather(to_safetensors(own))) {
    for (const auto& [name, part] : from_safetensors(bytes, Checksum::kRequired)) {
      const auto [whole, is_new] = state.emplace(name, part);
      if (is_new) continue;
      whole->second.shape.at(0) += part.shape.at(0);
      std::ranges::copy(part.bytes, std::back_inserter(whole->second.bytes));
    }
  }
}

void keep_shard(StoredArrays& state, Shard shard) {
  if (shard.own.size() == shard.total) return;
  for (auto& [name, array] : state) {
    if (!name.starts_with(kFirstSteps) || array.shape.size() != 1) continue;
    const size_t bytes = array.bytes.size() / shard.total;
    array.shape[0] = array.shape[0] / shard.total * shard.own.size();
    array.bytes = {array.bytes.begin() + shard.own.begin * bytes,
                   array.bytes.begin() + shard.own.end * bytes};
  }
}

}  // namespace harl
