pytest_plugins = [
    "harness.fixtures.prerequisites",
    "harness.fixtures.database",
    "harness.fixtures.systems",
    "harness.fixtures.people",
    "harness.fixtures.pages",
    "harness.fixtures.receiver",
    "harness.fixtures.mailbox",
    "harness.fixtures.plant",
    "harness.fixtures.cases",
    "harness.fixtures.lab",
    "harness.fixtures.documents",
    "harness.fixtures.process",
]
