import pytest

from labs.model.versions import nearest, newest_match, version_key

KNOWN = ["1.1", "1.1.1", "2.0.0rc1", "2.0.0", "9.5.0", "11.2.0", "11.4.0", "11.10.0", "110.0"]


def test_order():
    assert sorted(set(KNOWN), key=version_key) == KNOWN


@pytest.mark.parametrize(
    ("asked", "given"),
    [("11", "11.10.0"), ("11.1", None), ("11.4.0", "11.4.0"), ("*", "110.0"), ("==1.1", "1.1"), ("1.1", "1.1.1")],
)
def test_requests(asked, given):
    assert newest_match(asked, KNOWN) == given


def test_nearest():
    assert nearest("11.3", KNOWN, each_side=1) == ["11.2.0", "11.4.0"]


def test_a_request_takes_in_lettered_releases_but_no_candidates():
    assert newest_match("1.1.1", ["1.1.1a", "1.1.1w", "1.1.10", "1.1.1rc1"]) == "1.1.1w"
