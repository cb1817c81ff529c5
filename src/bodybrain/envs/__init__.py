"""Evolution Gym's tasks as Gymnasium environments. Importing this registers them.

gymnasium.make("bodybrain.envs:bodybrain/Walker-v0", body=body)
"""

import gymnasium

from bodybrain.envs.evogym import EvoGymEnv, load_robot, sample_robot
from bodybrain.tasks.evogym.courses import COURSES

__all__ = ["EvoGymEnv", "load_robot", "sample_robot"]

for _name, _course in COURSES.items():
    gymnasium.register(
        f"bodybrain/{_name}",
        "bodybrain.envs:EvoGymEnv",
        max_episode_steps=_course.steps,
        kwargs={"task": _name},
    )
