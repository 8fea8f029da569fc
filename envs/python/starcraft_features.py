"""The observations and states of HARL's SMAC, made from what the original package exposes.

docs/environments/starcraft_football.md lists their parts. In shapes, A is the number of agents, U
that of all units, with the agents first, and N that of an agent's actions.
"""

from __future__ import annotations

from typing import Any

from .spaces import np

#: The actions are the no-op, stop, four moves, and then one for each target.
MOVES, TARGETS = slice(2, 6), slice(6, None)


def side_by_side(*blocks: Any) -> Any:
    """Joins the last axes, and repeats each block along the first axes that it lacks."""
    rows = max((block.shape[:-1] for block in blocks), key=len)
    return np.concatenate([np.broadcast_to(b, (*rows, b.shape[-1])) for b in blocks], axis=-1)


class Side:
    """The columns of a side's table in SMAC's state, each [units, width] and zero for the dead."""

    def __init__(self, table: Any, has_cooldown: bool, shield_bits: int) -> None:
        ends = np.cumsum([1, has_cooldown, 2, shield_bits])
        health, self.cooldown, self.place, shield, self.kind = np.split(table, ends, axis=1)
        self.table = table
        self.alive = health > 0
        self.condition = np.hstack([health, shield])


class Battle:
    """One moment of a game of the package's `StarCraft2Env`."""

    def __init__(self, game: Any) -> None:
        self.game = game
        tables = game.get_state_dict()
        self.allies = Side(tables["allies"], True, game.shield_bits_ally)
        self.enemies = Side(tables["enemies"], False, game.shield_bits_enemy)
        self.count = len(game.agents)
        self.masks = np.array(game.get_avail_actions())  # [A, N]
        self.last_actions = game.last_action * self.allies.alive  # [A, N]

        units = [*game.agents.values(), *game.enemies.values()]
        places = np.array([(unit.pos.x, unit.pos.y) for unit in units])
        offsets = places - places[: self.count, None]  # [A, U, 2]
        distances = np.hypot(offsets[..., :1], offsets[..., 1:])
        self.sight = game.unit_sight_range(0)
        # Each unit's distance, x and y from each agent, in ranges of sight.
        bearings = side_by_side(distances, offsets) / self.sight
        self.to_allies, self.to_enemies = np.split(bearings, [self.count], axis=1)
        self.sees_allies, self.sees_enemies = np.split(distances < self.sight, [self.count], axis=1)
        self.may_target = self.masks[:, TARGETS, None]  # [A, enemies, 1]

    def observations(self) -> Any:
        """[A, width]: the units in sight."""
        allies, enemies = self.allies, self.enemies
        ally = side_by_side(allies.condition, allies.kind, self.last_actions)
        enemy = side_by_side(enemies.condition, enemies.kind)
        return self.views(
            side_by_side(self.sees_allies, self.to_allies, ally) * self.sees_allies,
            side_by_side(self.may_target, self.to_enemies, enemy) * self.sees_enemies,
            own=ally,
        )

    def agent_states(self) -> Any:
        """[A, width], HARL's FP state: all units, in sight or not, with their places on the map."""
        allies, enemies = self.allies, self.enemies
        ally = side_by_side(allies.condition, allies.place, allies.kind, self.last_actions)
        enemy = side_by_side(enemies.condition, enemies.kind, enemies.place)
        return self.views(
            side_by_side(self.sees_allies, self.to_allies, allies.cooldown, ally),
            side_by_side(self.may_target, self.to_enemies, self.sees_enemies, enemy),
            own=ally,
        )

    def team_state(self, elapsed: float) -> Any:
        """[width], HARL's EP state. `elapsed` is the share of the time limit that has passed."""
        game = self.game
        ground = [
            [*game.get_surrounding_pathing(unit), *game.get_surrounding_height(unit)]
            for unit in game.agents.values()
        ]
        parts = (
            np.hstack([self.allies.table, self.last_actions]),
            self.enemies.table,
            np.hstack([self.masks, ground]),
            [elapsed, game.map_x, game.map_y, game.max_distance_x, game.max_distance_y, self.sight],
        )
        return np.concatenate([np.ravel(part) for part in parts]).astype(np.float32)

    def views(self, about_allies: Any, about_enemies: Any, own: Any) -> Any:
        """The first two are [A, units, width]. The dead are not seen, and see only their own id."""
        ids = np.eye(self.count)
        parts = (
            (about_allies * self.allies.alive)[ids == 0],
            about_enemies * self.enemies.alive,
            self.masks[:, MOVES],
            side_by_side(np.array([1, 0, 0, 0]), own),  # It is in its own sight, at no distance.
        )
        seen = np.hstack([part.reshape(self.count, -1) for part in parts])
        return np.hstack([seen * self.allies.alive, ids]).astype(np.float32)
