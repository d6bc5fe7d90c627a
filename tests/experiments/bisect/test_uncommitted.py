import pytest

from labs.experiments.bisect.uncommitted import merged


@pytest.mark.parametrize(
    ("edited", "other", "result"),
    [
        ("a b c new", "a b", "a b new"),
        ("a B c", "x a b c y", "x a B c y"),
        ("a B c", "a B c d", "a B c d"),
        ("a c", "A b C", "A C"),
        ("a B c", "a other c", None),
        ("a b new c", "a", None),
    ],
)
def test_an_edit_is_merged_unless_the_commit_lacks_its_lines(edited, other, result):
    def text(words):
        return words and "".join(f"{word}\n" for word in words.split()).encode()

    assert merged(text("a b c"), text(edited), text(other)) == text(result)


def test_line_ends_of_the_checkout_are_no_edit():
    assert merged(b"a\nb\n", b"a\r\nb\r\nnew\r\n", b"A\nb\n") == b"A\nb\nnew\r\n"
