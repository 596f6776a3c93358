"""The marking app. `server.serve` runs it, and `app.create_app` makes it."""
