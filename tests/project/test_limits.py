import sys

import pytest

from perf.limits import EXCESSES, refusal_s


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
@pytest.mark.parametrize("limit", EXCESSES)
def test_input_past_a_limit_is_refused_by_name_within_a_gigabyte(tmp_path, limit):
    refusal_s(tmp_path, *EXCESSES[limit])
