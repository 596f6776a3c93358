"""What an assignment's test files and mistakes import."""
