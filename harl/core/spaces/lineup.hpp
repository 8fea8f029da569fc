#pragma once

namespace harl {

/// Who plays an episode: a roster's own actors in some seats, and a guest in the others.
struct Lineup {
  static constexpr int kNone = -1;

  bool has_guest() const { return guest != kNone; }

  /// Its number among the `Guests`.
  int guest = kNone;
  /// With the guest as an opponent: the one of the `rival_sides` that it does not play.
  int side = kNone;
  /// With the guest as a partner: the one agent of a team that it does not play.
  int seat = kNone;
};

}  // namespace harl
