from hypothesis import given
from hypothesis import strategies as st

from labs.trials.scout import next_outward, series_outward


def scout(letters):
    """Each candidate, nearest first, is good, bad or cannot be judged."""
    truth = {str(place): {"g": True, "b": False, "o": None}[letter] for place, letter in enumerate(letters)}
    known = {}
    while (name := next_outward(list(truth), known)) and name not in known:
        known[name] = truth[name]
    return name and letters[int(name)], len(known)


@given(st.integers(0, 300), st.integers(0, 300), st.integers(0, 300))
def test_a_good_stretch_before_those_that_do_not_build_is_found_in_few_tries(bad, good, other):
    found, tries = scout("b" * bad + "g" * good + "o" * other)
    assert found == ("g" if good else None)
    assert tries <= 2 * (bad + good + other).bit_length() + 1


def test_steps_go_by_series():
    gcc = ["7.5.0", "8.5.0", "9.3.0", "9.5.0", "10.3.0", "10.4.0", "11.1.0", "12.1.0", "12.4.0"]
    assert series_outward(gcc, "10.4.0", newer=False) == ["10.3.0", "9.5.0", "8.5.0", "7.5.0"]
    assert series_outward(gcc, "10.3.0", newer=True) == ["10.4.0", "11.1.0", "12.4.0"]
    cmake = ["3.5.0", "3.9.1", "3.9.2", "3.20.2", "3.31.8", "4.0.2", "4.1.0"]
    assert series_outward(cmake, "4.1.0", newer=False) == ["4.0.2", "3.31.8", "3.20.2", "3.9.2", "3.5.0"]
