from django.core import checks

from frame import registry
from qms import sdk


def test_every_name_of_the_sdk_can_be_imported():
    assert all(getattr(sdk, name) is not None for name in sdk.__all__)


def test_a_system_check_names_a_clash_and_a_step_that_nobody_may_take(monkeypatch):
    assert checks.run_checks(tags=["qms"]) == []
    copied = {kind: list(hooks) for kind, hooks in registry._hooks.items()}
    monkeypatch.setattr(registry, "_hooks", registry.defaultdict(list, copied))
    sdk.EventKind("result.failed", "Another app's")
    sdk.register(sdk.Steps(sdk.Batch, sdk.Step("weigh", "Weigh")))
    assert sorted(error.msg.partition(" times")[0] for error in checks.run_checks(tags=["qms"])) == [
        "EventKind 'result.failed' is registered 2",
        "Step products.batch.weigh does not say who may take it.",
    ]
