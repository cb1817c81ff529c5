"""An experiment assembled from its parts; the rollout, the workers and the audit."""
