"""Running inside Gradescope."""
