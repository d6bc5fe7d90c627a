import itertools

from hypothesis import given
from hypothesis import strategies as st

from labs.trials.scout import next_look, next_outward, series_middle, series_outward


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


def looks(line, truth, guess):
    """The candidates that are run whole until a good end is found, and that end."""
    known, guesses = {}, {}
    while True:
        version, action = next_look(line, known, guesses)
        if version is None or (action == "search" and truth[version]):
            return list(known), version
        if action == "guess":
            guesses[version] = guess[version]
        else:
            known[version] = truth[version]


def test_no_line_is_given_up_on_guesses_alone():
    line = "abcde"
    for truth, guess in itertools.product(itertools.product((True, False, None), repeat=5), repeat=2):
        truth, guess = dict(zip(line, truth, strict=True)), dict(zip(line, guess, strict=True))
        if any(truth[name] for name in "abde"):
            assert looks(line, truth, guess)[1], (truth, guess)


def test_guesses_that_are_right_spare_the_whole_runs():
    truth = {"a": False, "b": False, "c": True, "d": True}
    assert looks("abcd", truth, truth) == ([], "d")


def test_the_edges_of_a_series_are_tried_first():
    versions = [f"{series}.{minor}" for series in range(8, 16) for minor in range(1, 5)]
    assert series_middle(versions, "13.4", "15.1") == "14.1"
    assert series_middle(versions, "14.1", "15.1") == "14.4"
    assert series_middle(versions, "14.1", "14.4") == "14.2"
