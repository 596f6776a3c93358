"""Grades assignments that were written for otter or nbgrader.

`from_otter` and `from_nbgrader` each make a `course.Course` of their format, which `grader.Grader`
runs. `kernel`, `otter_kernel` and `otter_library` run inside the worker, so this file imports
nothing.
"""
