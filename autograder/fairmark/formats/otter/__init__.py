"""otter-grader: grading its courses, and running inside it."""
