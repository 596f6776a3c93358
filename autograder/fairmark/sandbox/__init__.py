"""Runs untrusted code in confined processes. Knows nothing of points, tests or values.

The trusted side starts at `launcher.Launcher` and talks through `supervisor.Worker`. The other
side starts at `zygote` and answers in `serving`. This file imports nothing, because every worker
loads it and a smaller process forks faster.
"""
