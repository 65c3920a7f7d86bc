pytest_plugins = [
    "tests.plugins.prerequisites",
    "tests.plugins.database",
]
