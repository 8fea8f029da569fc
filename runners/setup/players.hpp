#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harl/agents/roster.hpp"
#include "harl/core/config/json.hpp"

namespace harl {

/// What players are made for. All of it must outlive them.
struct Venue {
  const TaskSpec& task;
  /// Only their names and agents count.
  std::span<const TeamSetup> teams;
  Compute& compute;
};

/// Saved weights or a script, which can take any seat of a task. Saved weights play as frozen
/// agents do, and the agents that were scripted in their run stay so.
class Player {
 public:
  /// `source` is a script's name or a `WeightsAddress`. Any fault is a ConfigError.
  Player(const std::string& name, const std::string& source, const Venue& venue);
  /// From what `save` has written, so the source may be gone.
  Player(const Archive& archive, const Venue& venue);

  const std::string& name() const { return name_; }
  Roster& roster() const { return *roster_; }
  void save(const Archive& archive) const;

 private:
  void make_roster(const Venue& venue);

  std::string name_;
  /// Its name and each agent's script or network, as JSON.
  std::string description_;
  std::unique_ptr<Roster> roster_;
};

/// A list with one entry for each player: "RUN@pool" becomes each of that run's snapshots, and a
/// folder of seeds each of its runs. Any fault is a ConfigError that begins with `key`.
std::vector<std::string> list_players(const Json& given, std::string_view key);

/// Those of such a list. Their names leave out the folders that all have in common.
std::vector<Player> load_players(const std::vector<std::string>& sources, std::string_view key,
                                 const Venue& venue);

void serialize_players(const Archive& archive, std::vector<Player>& players, const Venue& venue);

/// As `Roster::serialize_weights`, but with a shared network only once.
void serialize_each_network(const Archive& archive, const Roster& roster);

bool is_script(const std::string& source);

/// Makes the paths in a resolved config's lists of players hold from any folder.
void make_players_absolute(const Config& config, Json& document);

}  // namespace harl
