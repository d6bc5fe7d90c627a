from hypothesis import given
from hypothesis import strategies as st

from labs.trials.minimise import minimise


def minimised(count, fails):
    asked = []

    def first_failing(subsets):
        for subset in subsets:
            asked.append(subset)
            if fails(set(subset)):
                return subset
        return None

    found = set(minimise(range(count), first_failing))
    assert len(asked) == len(set(asked))
    return found, len(asked)


@given(st.sets(st.integers(0, 11), min_size=1))
def test_finds_exactly_the_items_that_are_needed_together(cause):
    assert minimised(12, cause.issubset)[0] == cause


@given(st.integers(0, 63))
def test_one_cause_takes_a_logarithmic_number_of_tries(cause):
    assert minimised(64, {cause}.issubset)[1] <= 12


@given(st.lists(st.sets(st.integers(0, 7), min_size=1), min_size=1, max_size=4))
def test_of_several_causes_it_gives_one_and_a_single_item_if_any_is_enough(causes):
    found, _ = minimised(8, lambda subset: any(cause <= subset for cause in causes))
    assert found in causes
    assert not any(cause < found for cause in causes)
    assert (len(found) == 1) == any(len(cause) == 1 for cause in causes)


@given(st.sets(st.frozensets(st.integers(0, 4), min_size=1)))
def test_whatever_fails_no_single_item_can_be_dropped(failing):
    failing |= {frozenset(range(5))}
    found, _ = minimised(5, lambda subset: subset in failing)
    assert found in failing
    assert not any(found - {item} in failing for item in found)
