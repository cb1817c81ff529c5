"""Train a new brain for an evolved body, with Stable-Baselines3's PPO.

pip install stable-baselines3 --extra-index-url https://download.pytorch.org/whl/cpu
python examples/ppo.py runs/walker-1 [STEPS]
"""

import sys

import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecEnv, VecMonitor, VecNormalize

import bodybrain


class Batched(VecEnv):
    """Stable-Baselines3 has its own interface, which resets an episode in the step that ends it."""

    def __init__(self, run, count, training):
        name = "bodybrain.envs:bodybrain/Robot-v0"
        self.envs = gymnasium.make_vec(name, count, source=run, training=training)
        super().__init__(count, self.envs.single_observation_space, self.envs.single_action_space)

    def reset(self):
        return self.envs.reset(seed=self._seeds)[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        seen, rewards, terminated, truncated, _ = self.envs.step(self.actions)
        ended, infos = terminated | truncated, [{} for _ in seen]
        for n in np.flatnonzero(ended):
            infos[n] = {"terminal_observation": seen[n], "TimeLimit.truncated": truncated[n]}
        if ended.any():
            seen = self.envs.reset(options={"reset_mask": ended})[0]
        return seen, rewards, ended, infos

    def close(self):
        self.envs.close()

    def get_attr(self, name, indices=None):
        return [getattr(self.envs, name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    set_attr = env_method = None


if __name__ == "__main__":
    run, steps = bodybrain.load(sys.argv[1]), int(float([*sys.argv[2:], 3e6][0]))
    envs = VecNormalize(VecMonitor(Batched(run, 128, training=True)))
    options = {"n_steps": 64, "batch_size": 1024, "n_epochs": 4, "learning_rate": 1e-3}
    model = PPO("MlpPolicy", envs, seed=0, device="cpu", **options).learn(steps)

    test = VecNormalize(VecMonitor(Batched(run, 32, training=False)), training=False)
    test.obs_rms = envs.obs_rms
    test.seed(1)
    reward, _ = evaluate_policy(model, test, n_eval_episodes=32)
    print(f"PPO, after {steps:,} steps: {reward:.1f}")
    print(f"The evolved brain, after {run.summary['steps']:,}: {run.summary['test_fitness']:.1f}")
