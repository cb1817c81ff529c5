"""Our tasks as Gymnasium environments. Importing this registers them.

gymnasium.make("bodybrain.envs:bodybrain/Robot-v0", source="runs/walker-1")
gymnasium.make("bodybrain.envs:bodybrain/Walker-v0", body=body)  # as in Evolution Gym
"""

import gymnasium

from bodybrain.envs.evogym import EvoGymEnv, load_robot, sample_robot
from bodybrain.envs.robots import RobotEnv, RobotVectorEnv
from bodybrain.tasks.evogym.courses import COURSES

__all__ = ["EvoGymEnv", "RobotEnv", "RobotVectorEnv", "load_robot", "sample_robot"]

gymnasium.register(
    "bodybrain/Robot-v0",
    "bodybrain.envs:RobotEnv",
    vector_entry_point="bodybrain.envs:RobotVectorEnv",
)
for _name, _course in COURSES.items():
    gymnasium.register(
        f"bodybrain/{_name}",
        "bodybrain.envs:EvoGymEnv",
        max_episode_steps=_course.steps,
        kwargs={"task": _name},
    )
