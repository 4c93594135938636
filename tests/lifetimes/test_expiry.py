import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from costmodel.lifetimes.expiry import ages_since_write, chance_gone, pings_sent


@given(st.lists(st.tuples(st.integers(0, 150), st.booleans()), min_size=1, max_size=40))
def test_a_lifetime_from_the_write_against_a_loop(steps):
    gaps, restarts = (np.array(column) for column in zip(*steps, strict=True))
    restarts[0], age, expired = True, 0, []
    for gap, restart in zip(gaps, restarts, strict=True):
        expired.append(restart or age + gap > 100)
        age = 0 if expired[-1] else age + gap
    assert list(ages_since_write(gaps * 1.0, restarts, 100) > 100) == expired


def test_no_ping_goes_out_at_the_moment_of_the_next_request():
    assert list(pings_sent(np.array([0, 270, 271, 540, np.inf]), 3, 270)) == [0, 0, 1, 1, 3]


def test_a_fading_cache_has_no_cliff():
    assert list(chance_gone(np.array([300, 301]), 300)) == [0, 1]
    assert np.allclose(chance_gone(np.array([100, 200, 400, 1600]), 400, (100, 1600)), [0, 0.25, 0.5, 1])
