"""The published MuJoCo environments behind one interface, for mujoco_tasks.py to record."""

import importlib
import sys
from collections import namedtuple
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

gymnasium = importlib.import_module("gymnasium")
mujoco = importlib.import_module("mujoco")
np = importlib.import_module("numpy")
robotics = importlib.import_module("gymnasium_robotics")


@dataclass
class Step:
    observations: list[Any]
    state: Any  # None for a single agent.
    reward: float
    terminated: bool
    truncated: bool


class Original:
    """`limit` is the environment's TimeLimit wrapper; agent i acts within +-`bounds[i]`."""

    limit: Any
    bounds: list[Any]
    #: How far beyond the bounds the actions that it is given reach. HARL clips none.
    overshoot = 1.0

    @property
    def reaches(self) -> list[Any]:
        return [self.overshoot * bound for bound in self.bounds]

    @property
    def data(self) -> Any:
        return self.limit.unwrapped.data

    def reset(self, seed: int) -> Any:
        return self.limit.reset(seed=seed)[0]

    def set_elapsed(self, steps: int) -> None:
        self.limit._elapsed_steps = steps

    def step(self, actions: list[Any]) -> Step:
        raise NotImplementedError


class Gymnasium(Original):
    def __init__(self, scenario: str) -> None:
        self.limit = gymnasium.make(scenario)
        self.bounds = [self.limit.action_space.high]

    def step(self, actions: list[Any]) -> Step:
        observation, reward, terminated, truncated, _ = self.limit.step(actions[0])
        return Step([observation], None, reward, terminated, truncated)


class Robotics(Original):
    """A partition that Gymnasium-Robotics lacks is given to it as equal runs of its own joints."""

    def __init__(self, body: str, partition: str, depth: int) -> None:
        package = robotics.mamujoco_v1
        custom = None
        if (body, partition) == ("Walker2d", "6x1") or partition in ("3x2", "8x1", "17x1"):
            (joints,), edges, root = package.get_parts_and_edges(body, None)
            joints = sorted(joints, key=lambda joint: joint.qpos_ids)
            size = int(partition.split("x")[1])
            runs = [tuple(joints[i : i + size]) for i in range(0, len(joints), size)]
            custom = {"partition": runs, "edges": edges, "globals": root}
        self.env = package.parallel_env(body, partition, depth, agent_factorization=custom)
        self.limit = self.env.single_agent_env
        self.bounds = [self.env.action_space(agent).high for agent in self.env.possible_agents]

    def step(self, actions: list[Any]) -> Step:
        observations, *others, _ = self.env.step(
            dict(zip(self.env.possible_agents, actions, strict=True))
        )
        reward, terminated, truncated = (each["agent_0"] for each in others)
        return Step(list(observations.values()), self.env.state(), reward, terminated, truncated)


class LegacyData:
    def __init__(self, data: Any) -> None:
        self.wrapped = data

    def __getattr__(self, name: str) -> Any:
        return getattr(self.wrapped, name)

    def get_body_xpos(self, name: str) -> Any:
        return self.wrapped.body(name).xpos


LegacyState = namedtuple("LegacyState", ["time", "qpos", "qvel", "act", "udd_state"])


class LegacySimulation:
    """The calls that Gym makes to mujoco-py's MjSim, answered by today's MuJoCo."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.data = LegacyData(mujoco.MjData(model))

    def reset(self) -> None:
        mujoco.mj_resetData(self.model, self.data.wrapped)

    def forward(self) -> None:
        mujoco.mj_forward(self.model, self.data.wrapped)

    def step(self) -> None:
        mujoco.mj_step(self.model, self.data.wrapped)

    def get_state(self) -> LegacyState:
        return LegacyState(self.data.time, self.data.qpos, self.data.qvel, None, None)

    def set_state(self, state: LegacyState) -> None:
        self.data.qpos[:] = state.qpos
        self.data.qvel[:] = state.qvel


def load_with_cylinder_inertias(path: str) -> Any:
    """MuJoCo 2.1.0 weighs a capsule as a cylinder that is longer by its radius."""
    capsules, cylinders = (mujoco.MjSpec.from_file(path) for _ in range(2))
    shapes = capsules.compile()
    for index, geom in enumerate(cylinders.geoms):
        if geom.type == mujoco.mjtGeom.mjGEOM_CAPSULE:
            radius, half_length, _ = shapes.geom_size[index]
            geom.type, geom.fromto = mujoco.mjtGeom.mjGEOM_CYLINDER, np.full(6, np.nan)
            geom.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
            geom.pos, geom.quat = shapes.geom_pos[index], shapes.geom_quat[index]
            geom.size = [radius, half_length + radius / 2, 0]
    weighed = cylinders.compile()
    capsules.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    for index, body in enumerate(capsules.bodies):
        for field in ("mass", "ipos", "iquat", "inertia"):
            setattr(body, field, getattr(weighed, f"body_{field}")[index])
    return capsules.compile()


def import_gym() -> Any:
    """Gym on today's MuJoCo, with Gymnasium's model files: some of its own no longer load."""
    models = Path(str(gymnasium.__file__)).parent / "envs" / "mujoco" / "assets"
    bindings: Any = SimpleNamespace(
        load_model_from_path=lambda path: load_with_cylinder_inertias(
            str(models / Path(path).name)
        ),
        MjSim=LegacySimulation,
        MjSimState=LegacyState,
    )
    sys.modules["mujoco_py"] = bindings
    return importlib.import_module("gym")


class Gym(Original):
    overshoot = 2.5

    def __init__(self, scenario: str) -> None:
        self.limit = import_gym().make(scenario)
        self.bounds = [self.limit.action_space.high]

    def reset(self, seed: int) -> Any:
        return self.limit.reset(seed=seed)

    def step(self, actions: list[Any]) -> Step:
        observation, reward, done, info = self.limit.step(actions[0])
        terminated = done and not info.get("TimeLimit.truncated")
        return Step([observation], None, reward, terminated, "TimeLimit.truncated" in info)


class Harl(Original):
    overshoot = 2.5

    def __init__(self, checkout: Path, scenario: str, partition: str) -> None:
        # HARL expects the time limit to be the only wrapper, as it was in Gym 0.21.
        import_gym().spec(scenario).order_enforce = False
        sys.path.append(str(checkout / "harl" / "envs" / "mamujoco"))
        self.env = importlib.import_module("multiagent_mujoco").MujocoMulti(
            env_args={
                "scenario": scenario,
                "agent_conf": partition,
                "agent_obsk": 0,
                "episode_limit": 1000,
            }
        )
        self.limit = self.env.timelimit_env
        self.bounds = [np.ones(space.shape) for space in self.env.true_action_space]

    def reset(self, seed: int) -> Any:
        return self.limit.reset(seed=seed)

    def set_elapsed(self, steps: int) -> None:
        super().set_elapsed(steps)
        self.env.steps = steps

    def step(self, actions: list[Any]) -> Step:
        observations, states, rewards, dones, infos, _ = self.env.step(actions)
        terminated = dones[0] and not infos[0].get("TimeLimit.truncated")
        truncated = infos[0].get("bad_transition", False)
        return Step(observations, states[0], rewards[0][0], terminated, truncated)
