"""The typed model of an assignment's folder."""

from fairmark.assignment.loading import load_assignment
from fairmark.assignment.model import Assignment, Question

__all__ = ["Assignment", "Question", "load_assignment"]
