"""Carrying out the policy, and keeping watch on the runs."""
