"""Tasks for teams of wheeled robots."""
