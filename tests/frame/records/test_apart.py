import os
import signal

import psutil
import pytest

from frame.records.apart import KEPT_UP_TO_MB, MOST_MB, TooHeavy, apart


def test_one_other_process_answers_and_raises_for_many_calls():
    first = apart(os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        apart(int, "x")
    assert apart(os.getpid) == first != os.getpid()


def test_a_process_that_has_grown_gives_its_memory_back():
    first = apart(os.getpid)
    apart(exec, f"import sys; sys.kept = b'x' * {KEPT_UP_TO_MB << 20}")
    assert not psutil.pid_exists(first)


@pytest.mark.parametrize(
    "call", [(bytearray, MOST_MB << 20), (exec, "while True: pass"), (signal.raise_signal, signal.SIGKILL)]
)
def test_work_that_passes_a_limit_or_is_killed_is_refused_and_the_next_is_done(call):
    with pytest.raises(TooHeavy):
        apart(*call, seconds=1)
    assert apart(abs, -1) == 1
