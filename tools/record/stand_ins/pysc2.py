"""A small battle game that answers in place of PySC2 and StarCraft II.

With this folder on PYTHONPATH, the real SMAC and SMACv2, and HARL's fork, play on it. It needs
s2clientprotocol. The game's seed is ignored, since HARL's fork adds 1 to it.
"""

import importlib
import math
import random
import re
import sys
from types import SimpleNamespace
from typing import Any, NamedTuple

messages: Any = importlib.import_module("s2clientprotocol.sc2api_pb2")
raw: Any = importlib.import_module("s2clientprotocol.raw_pb2")

SIDE = 32
ALLY, ENEMY = 1, 2
MOVE, ATTACK, HEAL = 16, 23, 386
#: The maps number the agents' kinds from here, in alphabetical order.
FIRST_ALLY_ID = 1970
#: The share of a unit that an ally's and an enemy's hit take. In turn they bring a win, a loss and
#: a draw.
STRENGTHS = ((0.9, 0.35), (0.1, 0.9), (0.03, 0.06))


class Kind(NamedTuple):
    enemy_id: int
    health: int
    shield: int = 0


KINDS = {
    "baneling": Kind(9, 30),
    "colossus": Kind(4, 200, 150),
    "hydralisk": Kind(107, 80),
    "marauder": Kind(51, 125),
    "marine": Kind(48, 45),
    "medivac": Kind(54, 150),
    "stalker": Kind(74, 80, 80),
    "zealot": Kind(73, 100, 50),
    "zergling": Kind(105, 35),
    "crawler": Kind(98, 300),
}
#: How the names of maps spell them. The capitals serve only to spell out the five maps below.
LETTERS = dict(zip(["B", "c", "h", "R", "m", "V", "s", "z", "zg", "sc"], KINDS, strict=True))
SPELT_OUT = {
    "MMM": "1V2R7m",
    "MMM2": "1V2R7m_vs_1V3R8m",
    "corridor": "6z_vs_24zg",
    "so_many_baneling": "7z_vs_32B",
    "bane_vs_bane": "20zg4B",
}


def army(spelt: str) -> list[str]:
    groups = re.findall(r"(\d+)(\D+)", spelt)
    return [LETTERS[letter] for count, letter in groups for _ in range(int(count))]


def distance(one: Any, other: Any) -> float:
    return math.hypot(one.pos.x - other.pos.x, one.pos.y - other.pos.y)


class Game:
    """PySC2's controller. SMACv2's maps start empty, and its package creates the units."""

    def create_game(self, request: Any) -> None:
        name = request.local_map.map_path
        sides = [] if name.startswith("10gen") else SPELT_OUT.get(name, name).split("_vs_")
        self.armies = {ALLY: army(sides[0]), ENEMY: army(sides[-1])} if sides else {}
        self.ally_kinds = sorted(set(self.armies[ALLY])) if sides else list(KINDS)[:-1]
        self.units: dict[int, Any] = {}
        self.orders: list[Any] = []
        self.tags = 0
        self.battles = 0
        self.start_battle()

    def join_game(self, request: Any) -> None:
        pass

    def game_info(self) -> Any:
        info, dice = messages.ResponseGameInfo(), random.Random(0)
        ground = info.start_raw
        ground.map_size.x = ground.map_size.y = SIDE
        ground.playable_area.p1.x, ground.playable_area.p1.y = 28, 24
        ground.pathing_grid.bits_per_pixel = 1
        ground.pathing_grid.data = bytes(255 ^ (1 << dice.randrange(8)) for _ in range(SIDE * 4))
        ground.terrain_height.data = dice.randbytes(SIDE * SIDE)
        return info

    def data(self) -> Any:
        return SimpleNamespace(units=range(FIRST_ALLY_ID + len(self.ally_kinds)))

    def start_battle(self) -> None:
        self.dice = random.Random(self.battles)
        self.strengths = STRENGTHS[self.battles % len(STRENGTHS)]
        self.battles += 1
        for owner, kinds in self.armies.items():
            for kind in kinds:
                x = self.dice.randrange(8, 96) / 8 + (0 if owner == ALLY else 9)
                self.add(owner, kind, x, self.dice.randrange(80, 176) / 8)

    def add(self, owner: int, name: str, x: float, y: float) -> None:
        kind = KINDS[name]
        self.tags += 1
        unit = self.units[self.tags] = raw.Unit(tag=self.tags, owner=owner, energy=50)
        is_ally = owner == ALLY
        unit.unit_type = FIRST_ALLY_ID + self.ally_kinds.index(name) if is_ally else kind.enemy_id
        unit.health = unit.health_max = kind.health
        unit.shield = unit.shield_max = kind.shield
        unit.pos.x, unit.pos.y = x, y

    def debug(self, commands: list[Any]) -> None:
        names = {kind.enemy_id: name for name, kind in KINDS.items()}
        names |= dict(enumerate(self.ally_kinds, FIRST_ALLY_ID))
        for command in commands:
            if command.HasField("create_unit"):
                new = command.create_unit
                self.add(new.owner, names[new.unit_type], new.pos.x, new.pos.y)
            else:  # The packages kill units only to clear the field.
                self.units.clear()
                self.start_battle()

    def actions(self, request: Any) -> None:
        self.orders = [action.action_raw.unit_command for action in request.actions]

    def hit(self, shooter: Any, target: Any) -> None:
        strength = self.strengths[shooter.owner - 1] * self.dice.uniform(0.7, 1.3)
        damage = math.ceil(strength * (target.health_max + target.shield_max))
        target.health -= max(damage - target.shield, 0)
        target.shield = max(target.shield - damage, 0)
        shooter.weapon_cooldown = self.dice.randrange(1, 10)

    def obey(self, order: Any) -> None:
        unit = self.units[order.unit_tags[0]]
        if order.ability_id == MOVE:
            unit.pos.x, unit.pos.y = order.target_world_space_pos.x, order.target_world_space_pos.y
        elif order.ability_id == ATTACK:
            self.hit(unit, self.units[order.target_unit_tag])
        elif order.ability_id == HEAL:
            target = self.units[order.target_unit_tag]
            target.health = min(target.health + 5, target.health_max)
            unit.energy -= 3

    def step(self, ticks: int) -> None:
        """Only a step with orders moves the game on. An enemy closes in on the nearest ally."""
        if not self.orders:
            return
        for order in self.orders:
            self.obey(order)
        self.orders = []
        allies = [unit for unit in self.units.values() if unit.owner == ALLY]
        for enemy in (unit for unit in self.units.values() if unit.owner == ENEMY):
            gap, tag = min((distance(enemy, ally), ally.tag) for ally in allies)
            target = self.units[tag]
            if gap < 5 and enemy.health > 0:
                self.hit(enemy, target)
            if gap > 2:
                enemy.pos.x += round(4 * (target.pos.x - enemy.pos.x)) / 8
                enemy.pos.y += round(4 * (target.pos.y - enemy.pos.y)) / 8
        self.units = {tag: unit for tag, unit in self.units.items() if unit.health > 0}

    def observe(self) -> Any:
        answer = messages.ResponseObservation()
        answer.observation.raw_data.units.extend(self.units.values())
        return answer


def start(**window: Any) -> Any:
    print("StarCraft starts", file=sys.stderr)
    return SimpleNamespace(controller=Game(), close=lambda: None)


def module(name: str, **contents: Any) -> Any:
    made: Any = SimpleNamespace(**contents)
    sys.modules[f"pysc2.{name}"] = made
    return made


installation = SimpleNamespace(start=start, map_data=lambda path: b"", version=None)
run_configs = module("run_configs", get=lambda version: installation)
maps = module(
    "maps", get=lambda name: SimpleNamespace(path=name), lib=module("maps.lib", Map=object)
)
ids = SimpleNamespace(**{name.title(): kind.enemy_id for name, kind in KINDS.items()})
lib = module(
    "lib",
    protocol=module("lib.protocol", ProtocolError=ConnectionError, ConnectionError=ConnectionError),
    units=module("lib.units", Neutral=ids, Protoss=ids, Terran=ids, Zerg=ids),
)
