"""From a download to stored results."""
