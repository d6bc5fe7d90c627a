from __future__ import annotations

from diagnostics.samples import SAMPLES, read
from markdown_it import MarkdownIt

from labs.report.explain import explain_markdown, explain_text
from labs.report.markdown import code_block, inline_code, plain, table

MARKUP = "``` <img src=x> | [a](b) `c` *d* \\| &amp;"


def html(markdown):
    return MarkdownIt("commonmark").enable("table").render(markdown)


def test_a_long_log_comes_down_to_one_screen():
    text = explain_text(read("".join(f"a.c:{n}:1: error: unknown type name 't{n % 30}'\n" for n in range(1, 901))))
    assert len(text.splitlines()) <= 24
    assert "30 distinct errors" in text
    assert " 1. unknown type name 't1'  (30 times)\n    a.c:1\n" in text
    assert "22 more" in text


def test_the_tail_is_shown_as_such():
    assert explain_text(read("one\ntwo\n")) == "No error in a known format. The log ends:\n    one\n    two"
    assert explain_text(read("")) == "The log is empty."


def test_hints_are_shown_with_their_evidence():
    findings = read(SAMPLES["nvcc"][0])
    for view in (explain_text(findings), explain_markdown(findings)):
        assert findings.hints[0].advice in view
        assert view.count("'compute_20'") == 2


def test_log_text_stays_text_in_markdown():
    escaped = MARKUP.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert html(code_block(f"```\n{MARKUP}")) == f"<pre><code>```\n{escaped}\n</code></pre>\n"
    assert html(inline_code(MARKUP)) == f"<p><code>{escaped}</code></p>\n"
    assert html(plain(MARKUP)) == f"<p>{escaped}</p>\n"
    assert f"<td><code>{escaped}</code></td>\n<td>a b</td>" in html(table("xy", [(inline_code(MARKUP), "a\nb")]))
    assert "<img" not in html(explain_markdown(read(f"a.c:1:1: error: {MARKUP}\n")))
