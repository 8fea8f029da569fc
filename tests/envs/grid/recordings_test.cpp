// lbf, rware and overcooked against their originals; tools/record/grid_games.py lists the arrays.
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <set>

#include "tests/envs/recorded_arrays.hpp"
#include "tests/envs/samples.hpp"
#include "tests/envs/stepper.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"

namespace harl::testing {
namespace {

std::set<std::filesystem::path> recordings() {
  const char* folder = std::getenv("HARL_GRID_RECORDINGS");
  const std::filesystem::directory_iterator files(folder != nullptr ? folder : data_path("grid"));
  return {begin(files), end(files)};
}

Stepper game_of(const RecordedArrays& recording) {
  return {recording.metadata.at("family"), recording.metadata.at("env_args")};
}

std::vector<int> integers_of(const StoredArray& field) {
  if (field.type == "U8") {
    const auto* bytes = reinterpret_cast<const uint8_t*>(field.bytes.data());
    return {bytes, bytes + field.bytes.size()};
  }
  std::vector<int> values(field.bytes.size() / sizeof(int));
  std::memcpy(values.data(), field.bytes.data(), field.bytes.size());
  return values;
}

/// Gives `fields` the recorded values.
void read_state(const RecordedArrays& recording, const std::string& prefix, int row,
                StoredArrays& fields) {
  for (auto& [name, field] : fields) {
    const std::vector<int> values = recording.integers(prefix + name, row);
    const std::vector<uint8_t> narrow(values.begin(), values.end());
    const auto bytes =
        field.type == "U8" ? std::as_bytes(std::span(narrow)) : std::as_bytes(std::span(values));
    field.bytes.assign(bytes.begin(), bytes.end());
  }
}

int fingerprint(const std::vector<float>& observation) {
  constexpr uint32_t kBase = 1'000'003;
  uint32_t sum = 0;
  for (const float* at = observation.data() + observation.size(); at-- != observation.data();) {
    const int whole = static_cast<int>(*at);
    if (static_cast<float>(whole) != *at) return 0;
    sum = (sum + static_cast<uint32_t>(whole)) * kBase;
  }
  return static_cast<int>(sum);
}

/// The first stream that draws what the original drew in a step.
RandomStream stream_of(const RecordedArrays& recording, int row) {
  const std::vector<int> draws =
      recording.has("draws") ? recording.integers("draws", row) : std::vector<int>(4);
  for (uint64_t seed = 0;; ++seed) {
    RandomStream trial(seed);
    if (trial.below(draws[1]) == draws[0] && trial.below(draws[3]) == draws[2]) {
      return RandomStream(seed);
    }
  }
}

/// What differs from the original's step, or nothing.
std::string replay(const RecordedArrays& recording, int row, Stepper& game, StoredArrays& fields) {
  read_state(recording, "before.", row, fields);
  game.environment().serialize(Archive::restoring_from(fields));
  game.random = stream_of(recording, row);
  std::vector<std::vector<float>> actions;
  for (const float action : recording.floats("actions", row)) actions.push_back({action});
  game.step(actions);

  for (const auto& [name, field] : game.saved()) {
    if (integers_of(field) != recording.integers("after." + name, row)) return name;
  }
  if (game.rewards != recording.floats("rewards", row)) return "the rewards";
  const std::vector<int> seen = recording.integers("seen", row);
  const int over = recording.integers("over", row)[0];
  for (size_t agent = 0; agent < seen.size(); ++agent) {
    if (game.terminated[agent] + game.truncated[agent] != over) return "the ending";
    if (fingerprint(game.observation(agent)) != seen[agent]) return "an observation";
  }
  return "";
}

TEST_CASE("grid games: every task has a recording") {
  for (const char* family : {"lbf", "rware", "overcooked"}) {
    for (const std::string& task : Registry<EnvironmentFamily>::find(family).tasks()) {
      const std::string name = Stepper(family, task).spec().name;
      CHECK_MESSAGE(std::filesystem::exists(data_path("grid/" + name + ".safetensors")), name);
    }
  }
}

TEST_CASE(
    "grid games: a step gives exactly the original's state, observations, rewards and ending") {
  for (const std::filesystem::path& path : recordings()) {
    const RecordedArrays recording(path);
    Stepper game = game_of(recording);
    game.environment().note_training_steps(0);
    StoredArrays fields = game.saved();
    int row = 0;
    std::string difference;
    for (; row < recording.rows("over") && difference.empty(); ++row) {
      difference = replay(recording, row, game, fields);
    }
    CHECK_MESSAGE(difference == "", recording.name, ", after ", row, " steps");
    CHECK(row >= 150);
  }
}

/// A field of a few numbers gives each, and the gap to the one before. One with a number for each
/// cell gives the first, the last and the mean of the cells that hold its largest.
void add_features(const StoredArrays& start, std::map<std::string, Sample>& features) {
  constexpr size_t kFew = 19;
  for (const auto& [name, field] : start) {
    const std::vector<int> values = integers_of(field);
    features[name + " sum"].push_back(std::reduce(values.begin(), values.end()));
    const int largest = std::ranges::max(values);
    features[name + " largest"].push_back(largest);
    Sample places;
    for (size_t at = 0; at < values.size(); ++at) {
      if (values[at] == largest) places.push_back(at);
      if (values.size() > kFew) continue;
      features[name + std::to_string(at)].push_back(values[at]);
      if (at > 0)
        features[name + " gap " + std::to_string(at)].push_back(values[at] - values[at - 1]);
    }
    features[name + " first place"].push_back(places.front());
    features[name + " last place"].push_back(places.back());
    features[name + " mean place"].push_back(std::reduce(places.begin(), places.end()) /
                                             places.size());
  }
}

/// The largest distance of any feature, and its name.
std::pair<double, std::string> distance_of_starts(const RecordedArrays& recording, Stepper game) {
  std::map<std::string, Sample> recorded;
  std::map<std::string, Sample> ours;
  StoredArrays fields = game.saved();
  for (int row = 0; row < recording.rows("start.step"); ++row) {
    read_state(recording, "start.", row, fields);
    add_features(fields, recorded);
    game.reset();
    add_features(game.saved(), ours);
  }
  std::pair<double, std::string> worst;
  for (const auto& [name, sample] : recorded) {
    worst = std::max(worst, {scaled_distance(sample, ours.at(name)), name});
  }
  return worst;
}

TEST_CASE("grid games: starts are distributed as the original's") {
  for (const std::filesystem::path& path : recordings()) {
    const RecordedArrays recording(path);
    const std::pair<double, std::string> worst = distance_of_starts(recording, game_of(recording));
    CHECK_MESSAGE(worst.first < kLargestDistance, recording.name, ": ", worst.second);
  }
}

TEST_CASE("grid games: that test tells the two rules for food apart") {
  const RecordedArrays today(data_path("grid/Foraging-15x15-3p-5f-v3.safetensors"));
  CHECK(distance_of_starts(today, {"lbf", R"({"scenario": "Foraging-15x15-3p-5f-v2"})"}).first >
        kLargestDistance);
}

}  // namespace
}  // namespace harl::testing
