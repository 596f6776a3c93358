"""Grades assignments that were written for otter or nbgrader.

`from_otter` and `from_nbgrader` each make a `course.Course` of their format, which `grader.Grader`
runs. `kernel` and `watching` run inside the worker, so this file imports nothing.
"""
