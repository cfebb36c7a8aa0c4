import random
import sys

import pytest

from perf.faults import SCENES


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("scene", SCENES)
def test_verdict_trials_and_history_hold(scene, tmp_path):
    scene(tmp_path, 120, random.Random(0))
