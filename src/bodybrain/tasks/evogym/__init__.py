"""The tasks of Evolution Gym 2.0 (Bhatia, Jackson, Tian, Xu and Matusik, 2021)."""
