"""For each row of docs/limits.md, inputs that are just past its limit.

tests/test_limits.py holds the refusals to the page, and bench/scaling.py times them.
"""

from tools.past_limits import language, models, programs
from tools.past_limits.trial import Case

CASES: list[Case] = [*models.CASES, *programs.CASES, *language.CASES]
