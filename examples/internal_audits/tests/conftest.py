# The QMS's own fixtures: a Postgres, an account for each role, products and batches.
pytest_plugins = ["tests.conftest"]
