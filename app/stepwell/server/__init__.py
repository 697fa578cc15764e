"""`stepwell serve`: one assistant over HTTP. Its modules need the `server` extra."""
