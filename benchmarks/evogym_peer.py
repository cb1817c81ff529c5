"""Plays episodes in the real Evolution Gym. Run by a Python that has it, with a job on each line.

A job has a task, a body, and either `phases` for open-loop sines or the source of an exported
`brain`. Each runs in a process of its own, because Traverser-v0 sometimes crashes.
"""

import json
import os
import sys
import time
import warnings

import numpy as np


def play(job):
    env = gymnasium.make(job["task"], body=np.array(job["body"]))
    module, total, steps = {}, 0.0, 0
    exec(job.get("brain", "Brain = object"), module)
    brain, observation, start = module["Brain"](), env.reset()[0], time.process_time()
    while steps < job.get("steps", np.inf):
        if "brain" in job:
            action = brain.act(observation)
        else:
            action = 1.1 + 0.5 * np.sin(steps / 4 + np.array(job["phases"]))
        observation, reward, ended, cut_short, _ = env.step(action)
        total, steps = total + reward, steps + 1
        if ended or cut_short:
            break
    return {
        "reward": total,
        "steps": steps,
        "cpu_s": time.process_time() - start,
        "observation": observation.tolist(),
        "limit": env.spec.max_episode_steps,
    }


if __name__ == "__main__":
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # the simulator prints
    import evogym.envs  # noqa: F401 - registers the tasks
    import gymnasium

    warnings.simplefilter("ignore")
    for line in sys.stdin.readlines():
        if not os.fork():
            print(json.dumps(play(json.loads(line))), file=replies, flush=True)
            os._exit(0)
        if os.wait()[1]:
            print("null", file=replies, flush=True)
