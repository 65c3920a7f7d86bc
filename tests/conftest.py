pytest_plugins = [
    "tests.plugins.prerequisites",
    "tests.plugins.database",
    "tests.plugins.systems",
    "tests.plugins.people",
    "tests.plugins.pages",
    "tests.plugins.receiver",
    "tests.plugins.mailbox",
    "tests.plugins.plant",
    "tests.plugins.cases",
    "tests.plugins.lab",
    "tests.plugins.documents",
    "tests.plugins.process",
]
