import math

from hypothesis import assume, example, given
from hypothesis import strategies as st

from labs.trials.search import History, advance, likely_next, relapses, spread


def search(history, truth, width=1, middle=None):
    known, rounds = {history.old: "old", history.new: "new"}, 0
    while (state := advance(history, known, width, middle)).probe:
        assert len(set(state.probe)) == len(state.probe) <= width
        assert not known.keys() & set(state.probe)
        known |= {name: truth[name] for name in state.probe}
        rounds += 1
    return state, known, rounds


def line_of(sides):
    truth = {f"v{place}": side for place, side in enumerate(["old", *sides, "new"])}
    return History.line(list(truth)), truth


@st.composite
def one_change(draw):
    skips = draw(st.lists(st.booleans(), max_size=40))
    change = draw(st.integers(0, len(skips)))
    return [None if skip else "old" if place < change else "new" for place, skip in enumerate(skips)]


@given(one_change(), st.integers(1, 5))
def test_agrees_with_a_linear_scan(sides, width):
    history, truth = line_of(sides)
    names = list(truth)
    first_new = next(name for name in names if truth[name] == "new")
    last_old = [name for name in names if truth[name] == "old"][-1]
    state, known, _ = search(history, truth, width)
    assert (state.last_old, state.first_new) == (last_old, first_new)
    assert list(state.between) == names[names.index(last_old) + 1 : names.index(first_new)]
    assert not relapses(history, known)


@given(st.integers(0, 200), st.integers(0, 200), st.integers(1, 7))
def test_takes_no_more_rounds_than_it_announces(olds, news, width):
    history, truth = line_of(["old"] * olds + ["new"] * news)
    announced = advance(history, {}, width).rounds
    assert search(history, truth, width)[2] <= announced
    assert (width + 1) ** (announced - 1) < olds + news + 1


@given(st.lists(st.sampled_from(["old", "new", None]), max_size=30), st.integers(1, 5))
def test_any_history_gives_a_true_boundary_and_reports_what_contradicts_it(sides, width):
    history, truth = line_of(sides)
    names = list(truth)
    state, known, _ = search(history, truth, width)
    assert (known[state.last_old], known[state.first_new]) == ("old", "new")
    assert list(state.between) == names[names.index(state.last_old) + 1 : names.index(state.first_new)]
    assert all(known[name] is None for name in state.between)
    after = names[names.index(state.first_new) :]
    assert relapses(history, known) == [name for name in after if known.get(name) == "old"]


@given(st.integers(0, 700), st.integers(0, 1000))
@example(450, 752)
@example(200, 198)
def test_a_long_unbuildable_stretch_that_lacks_the_change_is_not_walked(start, change):
    assume(not start <= change <= start + 300)
    sides = [None if start <= place < start + 300 else "old" if place < change else "new" for place in range(1000)]
    state, known, _ = search(*line_of(sides))
    assert state.between == ()
    assert len(known) <= 3 * math.log2(1000)


@st.composite
def branching(draw):
    """A history with merges, some of whose branches fork before the old end."""
    names = [f"c{place}" for place in range(draw(st.integers(3, 25)))]
    parents = {names[0]: ()}
    for place, name in enumerate(names[1:], 1):
        if place < len(names) - 1 and draw(st.integers(0, 9)) == 9:
            parents[name] = ()  # the start of a history that is merged in later
            continue
        parents[name] = tuple(draw(st.lists(st.sampled_from(names[:place]), min_size=1, max_size=2, unique=True)))
    reached = History(parents, names[0], names[-1]).up_to(names[-1:])
    parents = {name: parents[name] for name in names if name in reached}
    return History(parents, draw(st.sampled_from(list(parents)[:-1])), names[-1])


@given(branching(), st.data(), st.integers(1, 4))
def test_finds_the_commit_planted_among_merges(history, data, width):
    planted = data.draw(st.sampled_from(sorted(history.parents.keys() - history.up_to([history.old]))))
    skipped = data.draw(st.sets(st.sampled_from(list(history.parents)))) - {history.old, history.new}
    broken = history.onward([planted])
    truth = {name: None if name in skipped else "new" if name in broken else "old" for name in history.parents}
    state, known, _ = search(history, truth, width)
    assert planted in (state.first_new, *state.between)
    assert set(state.between) <= skipped
    assert known[state.last_old] == "old"
    if not skipped:
        assert (state.first_new, state.last_old) == (planted, (*history.parents[planted], history.old)[0])


@given(branching(), st.data(), st.integers(1, 4))
def test_any_branching_history_ends_at_commits_that_were_really_run(history, data, width):
    truth = {name: data.draw(st.sampled_from(["old", "new", None])) for name in history.parents}
    state, known, _ = search(history, truth, width)
    assert (known[state.last_old], known[state.first_new]) == ("old", "new")
    assert all(known[name] is None for name in state.between)


def test_a_branch_that_inherits_an_old_bug_is_not_blamed():
    side = {"s1": ("fork",), "s2": ("s1",), "s3": ("s2",), "s4": ("s3",), "s5": ("s4",)}
    parents = {
        "fork": (),
        "fixed": ("fork",),
        **side,
        "m1": ("fixed",),
        "merge": ("m1", "s5"),
        "again": ("merge",),
    }
    truth = {name: "old" if name in ("fixed", "m1", "merge") else "new" for name in parents}
    state, _, _ = search(History(parents, "fixed", "again"), truth)
    assert (state.last_old, state.first_new, state.between) == ("merge", "again", ())


def test_the_middle_that_is_offered_is_taken():
    history, _ = line_of(["old"] * 9)
    assert advance(history, {}, 1, lambda olds, new: "v2").probe == ("v2",)


def test_workers_cut_the_range_evenly():
    assert spread([str(number) for number in range(1, 12)], {}, 3) == ["3", "6", "9"]


def test_both_possible_next_probes_are_foreseen():
    history, _ = line_of(["old"] * 7)
    state = advance(history, {})
    assert (state.probe, likely_next(history, {}, state, 1, None)) == (("v4",), ["v6", "v2"])
