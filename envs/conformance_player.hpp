// The part of the conformance suite that plays one copy and inspects all that it writes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "envs/environment.hpp"

namespace harl::conformance {

inline constexpr std::string_view kObservations = "observations";
inline constexpr std::string_view kState = "state";
inline constexpr std::string_view kFinite = "finite values";
inline constexpr std::string_view kMasks = "masks";
inline constexpr std::string_view kOutcomes = "outcomes";

/// The first fault that each of the checks above has met.
using Faults = std::map<std::string_view, std::string>;

/// Hashes of the bits that one step showed, so that a long episode is cheap to keep.
struct Digest {
  size_t observations = 0;
  size_t state = 0;
  size_t masks = 0;
  size_t rewards = 0;
  size_t endings = 0;
  size_t statistics = 0;

  bool operator==(const Digest&) const = default;
  /// Names a part that differs from `other`'s.
  std::string_view difference(const Digest& other) const;
};

void add_to_hash(size_t& hash, const ObservationSlot& slot);

/// Draws uniformly among the available choices, or within a Box. `mask` may be empty.
void draw_action(const Space& space, std::span<const uint8_t> mask, RandomStream& random,
                 std::span<float> action);

class Player {
 public:
  /// What a runner keeps of an episode beside the environment's own fields.
  struct Progress {
    int episode = 0;
    int step = 0;
    RandomStream random;
    RandomStream action_random;
    std::vector<uint8_t> out;
    std::vector<std::vector<uint8_t>> masks;
  };
  struct Snapshot {
    Progress progress;
    StoredArrays game;
  };

  Player(const EnvironmentFactory& make, uint64_t seed);

  /// The stream that the actions of an episode are drawn from, step by step and agent by agent.
  static RandomStream action_stream(uint64_t seed, int episode);

  /// Starts the episode that copy `copy` of a `VectorEnv` would. The actions do not depend on it.
  Digest start(int episode, int copy = 0);
  Digest step();
  void prepare_to_draw() { environment_->prepare_to_draw(); }
  void draw(Frame& frame) { environment_->draw(frame); }

  const TaskSpec& spec() const { return spec_; }
  bool is_remote() const { return environment_->is_remote(); }
  /// Whether the last `restore` failed to reach the saved state.
  bool lost_episode() const { return is_remote() && environment_->lost_episode(); }
  int steps() const { return now_.step; }
  bool ended() const;
  /// Whether the environment has drawn a random number in this episode.
  bool drew() const { return drew_; }
  const Faults& faults() const { return faults_; }

  Snapshot save();
  void restore(const Snapshot& snapshot);

 private:
  bool is_absent(int agent) const;
  void report(std::string_view check, std::string_view subject, std::string_view fault);
  void inspect_all(Digest& digest);
  void inspect_slot(std::string_view check, int agent, size_t& hash);
  void inspect_mask(int agent, size_t& hash);
  void inspect_outcome(const Outcome& outcome);
  void inspect_statistics(size_t& hash);

  std::unique_ptr<Environment> environment_;
  const TaskSpec& spec_;
  uint64_t seed_;
  Progress now_;
  bool drew_ = false;
  Faults faults_;
};

}  // namespace harl::conformance
