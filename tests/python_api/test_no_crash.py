import json
from pathlib import Path

import small  # noqa: F401 - It skips these tests where pyharl is not built.


def test_no_sequence_of_calls_crashes(python):
    outcomes = json.loads(python(Path(__file__).with_name("monkey.py"), 1).stdout)
    assert len(outcomes) == 19
    # Each call has both worked and been refused, so the sequence has reached the core.
    assert all(returned > 0 for returned, _ in outcomes.values()), outcomes
    always_right = {"define", "state"}  # Only a second thread can have them refused.
    assert all(raised > 0 for name, (_, raised) in outcomes.items() if name not in always_right)
