#include "runners/sweep/sweep.hpp"

#include <map>

#include <nlohmann/json.hpp>

#include "runners/setup/run_options.hpp"

namespace harl::sweep {

Settings Job::settings() const {
  Settings all = variant->settings;
  all.push_back(Setting::written(run::kSeedSpecify.path(), true, "seeds"));
  all.push_back(Setting::written(run::kSeed.path(), seed, "seeds"));
  return all;
}

std::vector<Contest> Sweep::contests() const {
  std::vector<Contest> all;
  std::map<std::string, size_t> places;
  for (const Variant& variant : variants) {
    const auto [place, is_new] = places.emplace(variant.task + "/" + variant.algo, all.size());
    if (is_new) all.emplace_back();
    all[place->second].push_back(&variant);
  }
  return all;
}

std::vector<Job> Sweep::jobs(Shard shard) const {
  std::vector<Job> own;
  int turn = 0;
  for (const Contest& contest : contests()) {
    for (const Variant* variant : contest) {
      for (const int64_t seed : variant->seeds) {
        if (turn % shard.count == shard.index - 1) own.push_back({variant, seed});
        if (!halves()) ++turn;
      }
    }
    if (halves()) ++turn;
  }
  return own;
}

int Sweep::most_shards() const {
  return static_cast<int>(halves() ? contests().size() : jobs().size());
}

}  // namespace harl::sweep
