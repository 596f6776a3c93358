"""nbgrader: grading its courses, and running inside it."""
