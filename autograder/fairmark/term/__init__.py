"""A whole course: `course.toml`, the term's marks, and what the site keeps and grades."""
