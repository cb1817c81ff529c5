"""Fit a controller to demonstrations, and then let evolution refine it.

python examples/imitate.py
"""

import gymnasium
import numpy as np

import bodybrain

LINEAR = {"controller.name": "feedforward", "controller.hidden": []}


def teacher(infrared):
    """Stands for a person with a joystick: go slowly, and swerve from what is close."""
    right, left = infrared[:, :3].max(axis=1), infrared[:, 3:6].max(axis=1)
    return np.column_stack([0.6 - 3 * right, 0.6 - left]).clip(-1, 1)


def demonstrations():
    envs = gymnasium.make_vec("bodybrain.envs:bodybrain/Robot-v0", 64, source="navigation")
    seen, rewards, over = [envs.reset(seed=0)[0]], 0, False
    while not np.any(over):
        observations, pay, _, over, _ = envs.step(teacher(seen[-1]))
        seen.append(observations)
        rewards += pay
    return np.vstack(seen), rewards.mean()


if __name__ == "__main__":
    inputs, score = demonstrations()
    fit = np.linalg.lstsq(np.column_stack([np.ones(len(inputs)), inputs]), teacher(inputs))[0]
    np.save("pupil.npy", np.append(fit[0], fit[1:].T))  # the biases, then a row for each motor

    search = {"search.name": "cma-es", "search.sigma": 0.1, "search.population": 64}
    settings = LINEAR | search | {"start.genomes": "pupil.npy", "budget.generations": 60}
    run = bodybrain.run("navigation", settings=settings)
    pupil = bodybrain.evaluate(run, individual="ancestor:0")["fitness"]
    print(f"teacher {score:.3f}, pupil {pupil:.3f}, refined {run.summary['test_fitness']:.3f}")
