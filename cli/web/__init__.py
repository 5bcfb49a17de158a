"""The board in the browser. This needs the `web` extra."""
