"""A small ball game that answers in place of Google Research Football's compiled engine.

With this folder on PYTHONPATH, the real Python package gfootball plays on it.
"""

import copy
import enum
import random
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

GameState = enum.Enum("GameState", "game_created game_running game_done")
e_Team = enum.Enum("e_Team", "e_Left e_Right")
e_GameMode = SimpleNamespace(e_GameMode_Normal=0)
GRASS = bytes((10, 160, 40))


class Numbering:
    """An enumeration that has whichever names are asked for."""

    def __getattr__(self, name: str) -> int:
        setattr(self, name, len(vars(self)))
        return len(vars(self)) - 1


e_PlayerRole, e_BackendAction = Numbering(), Numbering()


@dataclass
class FormationEntry:
    x: float
    y: float
    role: int
    lazy: bool
    controllable: bool


@dataclass
class ScenarioConfig:
    left_team: list[FormationEntry] = field(default_factory=list)
    right_team: list[FormationEntry] = field(default_factory=list)
    ball_position: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    left_agents: int = 1
    right_agents: int = 0
    game_engine_random_seed: int = 42
    deterministic: bool = False
    control_all_players: bool = False
    dynamic_player_selection: bool = False
    end_episode_on_score: bool = False
    end_episode_on_out_of_play: bool = False
    end_episode_on_possession_change: bool = False

    @classmethod
    def make(cls) -> "ScenarioConfig":
        return cls()


def team(entries: list[FormationEntry], facing: int) -> list[Any]:
    usual = {"tired_factor": 0, "is_active": True, "has_card": False, "designated_player": False}
    return [
        SimpleNamespace(
            position=[facing * e.x, facing * e.y], direction=[0.0, 0.0], role=e.role, **usual
        )
        for e in entries
    ]


def controllers(agents: int, players: list[Any]) -> list[Any]:
    """The agents get a side's last players, and so the keeper only if they get all."""
    numbers = range(len(players) - agents, len(players))
    return [SimpleNamespace(controlled_player=number) for number in numbers]


class GameEnv:
    def __init__(self) -> None:
        self.state = GameState.game_created
        self.game_config = SimpleNamespace(render=False)

    def start_game(self) -> None:
        pass

    def reset(self, config: ScenarioConfig, animations: bool) -> None:
        self.config = config
        self.waiting_for_game_count = 0
        left, right = team(config.left_team, 1), team(config.right_team, -1)
        self.match = SimpleNamespace(
            dice=random.Random(config.game_engine_random_seed),
            left_team=left,
            right_team=right,
            left_controllers=controllers(config.left_agents, left),
            right_controllers=controllers(config.right_agents, right),
            ball_position=list(config.ball_position),
            ball_direction=[0.0] * 3,
            ball_rotation=[0.0] * 3,
            ball_owned_team=-1,
            ball_owned_player=-1,
            left_goals=0,
            right_goals=0,
            game_mode=0,
            step=0,
            is_in_play=True,
        )

    def perform_action(self, action: int, left: bool, agent: int) -> None:
        match = self.match
        players = match.left_team if left else match.right_team
        own = (match.left_controllers if left else match.right_controllers)[agent]
        players[own.controlled_player].position[1] += (action - 10) / 1024

    def step(self) -> None:
        """Everyone drifts, and the ball jumps to a player, into a goal or out of play."""
        match, dice = self.match, self.match.dice
        match.step += 1
        for player in match.left_team + match.right_team:
            player.direction = [dice.randint(-8, 8) / 512 for _ in range(2)]
            player.position = [
                x + v for x, v in zip(player.position, player.direction, strict=True)
            ]
        match.ball_owned_team = dice.choices((-1, 0, 1), (3, 9, 1))[0]
        players = match.right_team if match.ball_owned_team == 1 else match.left_team
        nearest = dice.randrange(len(players))
        match.ball_owned_player = -1 if match.ball_owned_team == -1 else nearest
        ball = [*players[nearest].position, dice.randrange(8) / 8]
        match.ball_direction = [a - b for a, b in zip(ball, match.ball_position, strict=True)]
        match.ball_position = ball
        if match.step == 1:
            return  # The package fails on an episode of one step.
        event = dice.randrange(24)
        match.left_goals += event < 4
        match.right_goals += event == 4
        match.game_mode = dice.randrange(1, 7) if event == 5 else 0

    def get_info(self) -> Any:
        return self.match

    def sticky_action_state(self, action: int, left: bool, agent: int) -> bool:
        return False

    def render(self, swap_buffers: bool) -> None:
        pass

    def get_frame(self) -> bytes:
        size = self.game_config
        return GRASS * int(size.render_resolution_x * size.render_resolution_y)

    def get_state(self, extra: bytes) -> Any:
        return copy.deepcopy(self.match), extra

    def set_state(self, state: Any) -> Any:
        self.match, extra = state
        return extra
