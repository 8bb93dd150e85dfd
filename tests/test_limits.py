"""docs/limits.md says what the product does."""

import pytest

from tools.past_limits import CASES
from tools.past_limits.trial import Trial, stated_limits

LIMITS = stated_limits()


def test_every_limit_on_the_page_is_tried():
    assert {case.row for case in CASES} == set(LIMITS)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_an_input_past_a_limit_is_refused_with_it(npuforge, case):
    limit = LIMITS[case.row]
    refusal = case.attempt(Trial(npuforge.path, npuforge.folder), limit.value + 1)
    assert limit.is_given_in(refusal.message), refusal.message
