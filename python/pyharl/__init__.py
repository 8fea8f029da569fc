"""Multi-agent on-policy reinforcement learning.

    run = pyharl.train("configs/quickstart.json", algo="mappo")
    pyharl.evaluate(run)["return_mean"]

Keyword options are the keys of the command line, which `harl list options` shows.
"""

from . import _start  # isort: skip
from . import _batches, _core
from ._arguments import CONFIGS, POLICIES
from .actor_module import ActorModule, ActorOutput
from .commands import Clip, Figure, Match, Report, Sweep, match, render, report, sweep
from .environments import BatchedEnv, BatchedStep, ParallelEnv, batched_env, parallel_env
from .errors import ConfigError, RunError
from .extending import agent, callback, network, script, team_update
from .parts import (
    ActorSteps,
    Callback,
    NetworkSetup,
    OnPolicyBase,
    Progress,
    ScriptInput,
    Team,
    TeamUpdate,
)
from .policy import Memory, Policy, load
from .rollout import Rollout
from .runs import Run, Runs, check, evaluate, resume, train
from .spaces import AgentSpec, Task
from .trainer import Trainer

__version__ = _core.version
__all__ = [
    "CONFIGS",
    "POLICIES",
    "ActorModule",
    "ActorOutput",
    "ActorSteps",
    "AgentSpec",
    "BatchedEnv",
    "BatchedStep",
    "Callback",
    "Clip",
    "ConfigError",
    "Figure",
    "Match",
    "Memory",
    "NetworkSetup",
    "OnPolicyBase",
    "ParallelEnv",
    "Policy",
    "Progress",
    "Report",
    "Rollout",
    "Run",
    "RunError",
    "Runs",
    "ScriptInput",
    "Sweep",
    "Task",
    "Team",
    "TeamUpdate",
    "Trainer",
    "agent",
    "batched_env",
    "callback",
    "check",
    "evaluate",
    "load",
    "match",
    "network",
    "parallel_env",
    "render",
    "report",
    "resume",
    "script",
    "sweep",
    "team_update",
    "train",
]

_core.host(_start.program())
_core.provide_batched("vmas", _batches.vmas_host)
