"""The originals of lbf, rware and overcooked, with their states in the fields that ours save."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, Protocol

np: Any = importlib.import_module("numpy")

Arrays = dict[str, Any]


class Copies(Protocol):
    """Several copies of a game. Every array has a row for each."""

    agents: int
    actions: int

    def restart(self, which: Any) -> None: ...

    def observations(self) -> Any: ...

    def fields(self) -> Arrays: ...

    def step(self, actions: Any) -> Arrays:
        """The step's `rewards`, whether it is `over`, and whatever else the family records."""
        ...


def stacked(rows: list[Arrays]) -> Arrays:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


@functools.cache
def foraging_tasks(is_old: bool) -> dict[str, dict[str, Any]]:
    """Each task's arguments, caught as it is registered: gym takes minutes to list them all."""
    tasks: dict[str, dict[str, Any]] = {}
    gym: Any = importlib.import_module("gym.envs.registration" if is_old else "gymnasium")
    gym.register = lambda **task: tasks.update({task["id"]: task["kwargs"]})
    importlib.import_module("lbforaging")
    return tasks


class Foraging:
    actions = 6

    def __init__(self, scenario: str, seed: int) -> None:
        self.is_old = not scenario.endswith("v3")
        # The package of v3 registers at most four foods, but plays more.
        before, _, after = scenario.partition("p-")
        arguments = foraging_tasks(self.is_old)[f"{before}p-1{after[1:]}"]
        foods = {"max_food" if self.is_old else "max_num_food": int(after[0])}
        self.game = importlib.import_module("lbforaging.foraging").ForagingEnv(**arguments | foods)
        self.game.seed(seed)
        self.agents, self.food_count = len(self.game.players), int(after[0])

    def reset(self) -> None:
        # The original keeps players off the cells that they held at the end of the last episode.
        for player in self.game.players:
            player.position = None
        self.seen = self.game.reset() if self.is_old else self.game.reset()[0]
        self.foods = np.flatnonzero(self.game.field)

    def fields(self) -> Arrays:
        game, missing = self.game, [0] * (self.food_count - len(self.foods))
        return {
            "step": [game.current_step],
            "all_food": [game._food_spawned],
            "players": [p.position[0] * game.cols + p.position[1] for p in game.players],
            "player_levels": [player.level for player in game.players],
            "foods": [*self.foods, *missing],
            "food_levels": [*game.field.flat[self.foods], *missing],
        }

    def step(self, actions: list[int]) -> Arrays:
        self.seen, rewards, over, *_ = self.game.step(actions)
        return {"rewards": rewards, "over": np.all(over)}


class Warehouse:
    """With `is_crowded`, an episode is its last three steps, from a jam with some loaded robots."""

    actions = 5

    def __init__(self, scenario: str, seed: int, is_crowded: bool) -> None:
        self.module: Any = importlib.import_module("rware.warehouse")
        arguments = importlib.import_module("gymnasium").spec(scenario).kwargs
        self.game = self.module.Warehouse(**arguments)
        self.random, self.is_crowded = np.random.default_rng(seed), is_crowded
        self.agents = self.game.n_agents

    def choice(self, idle: list[Any]) -> Any:
        """Draws the next request, and notes its rank among the idle shelves in order of place."""
        rank = self.random.integers(len(idle))
        self.draws.append((rank, len(idle)))
        return sorted(idle, key=lambda shelf: (shelf.y, shelf.x))[rank]

    def reset(self) -> None:
        self.game._np_random = self.random
        self.seen = self.game.reset()[0]
        self.game._np_random = self
        if self.is_crowded:
            self.crowd()

    def crowd(self) -> None:
        game = self.game
        corner = (
            self.random.integers(game.grid_size[0] - 3),
            self.random.integers(game.grid_size[1] - 3),
        )
        for robot, place in zip(game.agents, self.random.permutation(16), strict=False):
            robot.y, robot.x = corner[0] + place // 4, corner[1] + place % 4
            shelf = game.grid[1, robot.y, robot.x]
            if shelf and self.random.random() < 0.5:
                robot.carrying_shelf = game.shelfs[shelf - 1]
        game._cur_steps = game.max_steps - 3
        game._recalc_grid()
        self.seen = [game._make_obs(robot) for robot in game.agents]

    def fields(self) -> Arrays:
        game = self.game
        shelves = (game.grid[1] > 0).astype(int)
        for shelf in game.request_queue:
            shelves[shelf.y, shelf.x] = 2
        return {
            "step": [game._cur_steps],
            "robots": [robot.y * game.grid_size[1] + robot.x for robot in game.agents],
            "headings": [robot.dir.value for robot in game.agents],
            "loaded": [int(robot.carrying_shelf is not None) for robot in game.agents],
            "shelves": shelves.ravel(),
        }

    def step(self, actions: list[int]) -> Arrays:
        self.draws: list[tuple[int, int]] = []
        networkx, hashed = self.module.nx, [False]

        def in_robots_order(graph: Any, cells: Any) -> Any:
            """The original leaves some ties to the order of a Python set, and the rest to this."""
            ordered = networkx.subgraph_view(graph, filter_node=lambda cell: cell in cells)
            if len(cells) > 2 and networkx.is_directed_acyclic_graph(ordered):
                views = ordered, networkx.Graph.subgraph(graph, cells)
                ours, its_own = (networkx.dag_longest_path(view.copy()) for view in views)
                hashed[0] |= ours != its_own
            return ordered

        networkx.DiGraph.subgraph = in_robots_order
        self.seen, rewards, over, _, _ = self.game.step(actions)
        draws = np.ravel([*self.draws, (0, 0), (0, 0)][:2])
        return {"rewards": rewards, "over": over, "draws": draws, "hashed_tie": hashed[0]}


class OneByOne:
    def __init__(self, make: Callable[[int], Any], count: int) -> None:
        self.games = [make(seed) for seed in range(count)]
        self.agents, self.actions = self.games[0].agents, self.games[0].actions

    def restart(self, which: Any) -> None:
        for index in np.flatnonzero(which):
            self.games[index].reset()

    def observations(self) -> Any:
        return np.array([game.seen for game in self.games])

    def fields(self) -> Arrays:
        return stacked([game.fields() for game in self.games])

    def step(self, actions: Any) -> Arrays:
        return stacked([g.step(own.tolist()) for g, own in zip(self.games, actions, strict=True)])


class Kitchens:
    """A reward is the team's, with both cooks' shaping at full weight."""

    agents, actions = 2, 6
    #: By the original's number for an object.
    ITEMS = np.array([0, 0, 0, 1, 0, 2, 0, 0, 0, 3, 0])
    POT, EMPTY_POT = 8, 23

    def __init__(self, layout: str, count: int, random_reset: bool) -> None:
        self.jax: Any = importlib.import_module("jax")
        package: Any = importlib.import_module("jaxmarl.environments.overcooked")
        self.game = package.Overcooked(package.overcooked_layouts[layout], random_reset)
        self.reset_all = self.jax.jit(self.jax.vmap(self.game.reset))
        self.step_all = self.jax.jit(self.jax.vmap(self.game.step_env))
        self.keys = self.jax.random.split(self.jax.random.PRNGKey(0), count)

    def restart(self, which: Any) -> None:
        if not which.any():
            return
        self.keys = self.jax.random.split(self.keys[0], len(which))  # All end together.
        self.seen, self.state = self.reset_all(self.keys)
        self.served = np.zeros((len(which), 1), int)

    def observations(self) -> Any:
        both = np.stack([np.asarray(self.seen[name]) for name in self.game.agents], 1)
        return both.reshape(*both.shape[:2], -1)

    def fields(self) -> Arrays:
        state, margin = self.jax.device_get(self.state), self.game.agent_view_size - 1
        cells = state.maze_map[:, margin:-margin, margin:-margin].reshape(len(self.served), -1, 3)
        is_pot = cells[..., 0] == self.POT
        return {
            "step": state.step[:, None],
            "served": self.served,
            "cooks": state.agent_pos[..., 1] * self.game.width + state.agent_pos[..., 0],
            "headings": state.agent_dir_idx,
            "held": self.ITEMS[state.agent_inv],
            "contents": np.where(is_pot, self.EMPTY_POT - cells[..., 2], self.ITEMS[cells[..., 0]]),
        }

    def step(self, actions: Any) -> Arrays:
        by_name = dict(zip(self.game.agents, actions.T, strict=True))
        self.seen, self.state, *rest = self.step_all(self.keys, self.state, by_name)
        rewards, over, info = self.jax.device_get(rest)
        self.served = self.served + (rewards["agent_0"][:, None] // 20).astype(int)
        team = rewards["agent_0"] + sum(info["shaped_reward"].values())
        return {"rewards": np.stack([team, team], 1), "over": over["__all__"]}


def original(family: str, options: dict[str, Any], count: int, is_crowded: bool = False) -> Copies:
    scenario = options["scenario"]
    if family == "overcooked":
        return Kitchens(scenario, count, options.get("random_reset", False))
    if family == "lbf":
        return OneByOne(lambda seed: Foraging(scenario, seed), count)
    return OneByOne(lambda seed: Warehouse(scenario, seed, is_crowded), count)
