"""A queue of run, score and validate jobs in Postgres, and the worker that executes them."""
