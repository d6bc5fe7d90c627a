"""The search and its test for chance, on simulated histories."""

import random

import pytest

from labs.trials.chance import MOST_RUNS, Repeats, RunCounts, next_repeats
from labs.trials.search import History, advance


def bisect(size, first_bad, rate, luck):
    """The first bad candidate that the search names, or None, and how many runs it took."""
    tallies = {str(size - 1): RunCounts(1, 0), "0": RunCounts(0, 1)}
    history, runs = History.line([str(place) for place in range(size)]), 0

    def run(name):
        nonlocal runs
        runs += 1
        fails = int(name) >= first_bad and luck.random() < rate
        before = tallies.get(name, RunCounts())
        tallies[name] = RunCounts(before.shown + fails, before.missed + (not fails))
        return fails

    while runs < MOST_RUNS:
        state = advance(history, {name: "new" if tally.shown else "old" for name, tally in tallies.items()})
        if state.probe:
            run(state.probe[0])
            continue
        others = [tally for name, tally in tallies.items() if name != state.first_new]
        repeats = next_repeats(tallies[state.last_old], tallies[state.first_new], others)
        if repeats is None:
            return int(state.first_new), runs
        for _ in range(repeats.times):
            if run(state.last_old if repeats.side == "good" else state.first_new) and repeats.side == "good":
                break
    return None, runs


@pytest.mark.parametrize(("rate", "searches"), [(0.5, 2000), (0.9, 600), (0.15, 600)])
def test_fewer_than_one_answer_in_a_hundred_is_wrong(rate, searches):
    luck, wrong, unanswered = random.Random(12), 0, 0
    for _ in range(searches):
        size = luck.choice([4, 16, 40])
        first_bad = luck.randrange(1, size)
        answer, _ = bisect(size, first_bad, rate, luck)
        wrong += answer not in (first_bad, None)
        unanswered += answer is None
    assert wrong < searches / 100
    assert unanswered < searches / 100


def test_a_steady_failure_costs_four_more_runs_of_each_side():
    assert bisect(65, 20, 1, random.Random(0)) == (20, 6 + 4 + 4)


def test_a_rarer_failure_takes_more_passes():
    def passes(shown, missed):
        return next_repeats(RunCounts(0, 1), RunCounts(shown, missed))

    assert passes(50, 50) == Repeats("good", 14)
    assert passes(50, 450).times > 60
    assert passes(2, 9).side == "bad"
