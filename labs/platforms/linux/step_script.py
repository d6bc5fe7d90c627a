"""The script that runs a step: the recipe's text, made to stop at every failure and to say where it stopped.

`bash -e` goes on after `a && b` when `a` fails, and after `! a`. So each such statement is followed by a
command that ends with the same status, at which bash does stop, wherever it would have stopped for any other.
Nothing moves to another line.
"""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Callable, Iterator

from labs.model.plan import EVIDENCE_DIR, FILES_DIR
from labs.platforms.linux.bash_syntax import Pipeline, Script, Statement, Unreadable

PRELUDE_FILE = "steps/prelude"

# `state` is for running the failed command again, unless it is only a part of a pipeline or of a function.
PRELUDE = f"""\
_lab_line=0 _lab_failed=0 _lab_jobs=
_lab_ended() {{ return $((_lab_failed = _lab_line ? _lab_line : $1, _lab_line = 0, $?)); }}
_lab_exit() {{ {{ local status=$?; _lab_note; }} 2>/dev/null; exit "${{@:-$status}}"; }}
_lab_wait() {{
  local IFS=' ' job status=0
  for job in $_lab_jobs; do wait $job 2>/dev/null || (($? == 127 && BASH_SUBSHELL)) || status=1; done
  _lab_jobs=; wait; return $status
}}
_lab_note() {{
  ((BASH_SUBSHELL == 0)) || return 0
  local _lab_at=${{BASH_LINENO[${{#BASH_LINENO[@]}} - 2]}}
  [[ ${{2-}} != *_lab_failed* || ${{#BASH_LINENO[@]}} != 2 ]] || _lab_at=$_lab_failed
  command -p mkdir -p {EVIDENCE_DIR} && echo "line $_lab_at" >>{EVIDENCE_DIR}/log || return 0
  if [[ ${{1-}} == 1 && $2 != *_lab_* && ${{#BASH_LINENO[@]}} == 2 ]]; then
    {{ declare -p; declare -f; printf 'cd %q\\nset -- %q\\n' "$PWD" "$2"; }} >|{EVIDENCE_DIR}/state || :
  fi
}}
set -E
trap '{{ _lab_n=${{#PIPESTATUS[@]}}; [[ $- != *e* ]] || _lab_note $_lab_n "$BASH_COMMAND"; }} 2>/dev/null' ERR
[[ ! -d {EVIDENCE_DIR} ]] || {{ echo step >>{EVIDENCE_DIR}/log; : >{EVIDENCE_DIR}/state; }} || :
"""

_TEST = re.compile(r"(?:\[|\[\[|\(\(|test|command -[vV]|which|type|hash) ")
_QUESTION = re.compile(r"(?:[ef]?grep(?: \S+)*? (?:-\w*q\w*|--quiet)|cmp -s|pkg-config --exists) ")
_SETTING = re.compile(r"(?:export|\w+\+?=\S*) ")
_JUMPS = ("break", "continue", "exit", "return", "false")


def step_script(text: str) -> str:
    start = f". {FILES_DIR}/{PRELUDE_FILE}; "
    if re.search(r"\bERR\b", text):  # its own trap must not be handed to subshells, as ours is
        start += "set +E; "
    return f"{start}{stopping_at_failures(text)}\n"


def stopping_at_failures(text: str) -> str:
    try:
        script = Script(text)
    except Unreadable:
        return text
    breaks = [found.start() for found in re.finditer("\n", text)]
    # A function that is handed to another shell would not find the prelude's there.
    exports_functions = re.search(r"\b(?:export|declare|typeset) +-\w*f|\bset +-\w*a|allexport", text)
    statements = [one for one in script.statements if not (exports_functions and one.is_in_function)]
    insertions: list[tuple[int, str]] = []
    for statement in statements:
        insertions += _checks(statement, lambda at: bisect.bisect_left(breaks, at) + 1)
        insertions += _noted_exits(statement)
    if not re.search(r"\b(?:p?kill|killall)\b", text):  # a server that is stopped may end with any status
        insertions += _awaited_jobs(statements)
    pieces, done = [], 0
    for at, inserted in sorted(insertions, key=lambda insertion: insertion[0]):
        pieces += [text[done:at], inserted]
        done = at
    return "".join([*pieces, text[done:]])


def _noted_exits(statement: Statement) -> Iterator[tuple[int, str]]:
    """Not a bare `exit` in a function: called from a trap, it has a status that no other command can give."""
    for part in statement.pipelines:
        if part.words[0] == "exit" and (part.words[1:] or not statement.is_in_function):
            yield part.last_start, "_lab_"


def _awaited_jobs(statements: list[Statement]) -> Iterator[tuple[int, str]]:
    """A bare `wait` ends with 0, whatever became of the jobs."""
    parts = [part for statement in statements for part in statement.pipelines]
    waits = [part for part in parts if part.words == ["wait"]]
    tracks_its_own = any(re.search(r"\$\{?!", word) for part in parts for word in part.words)
    if waits and not tracks_its_own:
        yield from ((part.last_start, "_lab_") for part in waits)
        yield from ((one.background_at + 1, ' _lab_jobs+=" $!";') for one in statements if one.background_at)


def _checks(statement: Statement, line_at: Callable[[int], int]) -> Iterator[tuple[int, str]]:
    parts = _checked_parts(statement)
    if not parts:
        return
    yield parts[0].start, "{ "
    for before, part in itertools.pairwise(parts[:-1]):
        is_plain = part.after == "&&" and not any("$_" in word for word in part.words)
        if is_plain and line_at(part.start) != line_at(before.start):
            yield part.start, f"_lab_line={line_at(part.start)} && "
    yield parts[-1].end, f'; _lab_ended {line_at(parts[0].start)} "$_"; }}'


def _checked_parts(statement: Statement) -> list[Pipeline]:
    """The end of the statement, after its guards, if bash would go on after a failure there."""
    parts, last = statement.pipelines, statement.pipelines[-1]
    if statement.background_at or statement.is_condition:
        return []
    if last.after != "&&":
        return parts if last.is_negated or _is_retry_loop(last) else []
    if _jumps(last):  # all before it is a condition, as in `grep -q error log && exit 1`
        return []
    guards = 0
    while guards < len(parts) and _is_guard(parts[guards], last):
        guards += 1
    if guards == len(parts) or any(part.after == "||" for part in parts[guards:]):
        return parts  # tests that guard nothing are assertions
    return parts[guards:] if guards < len(parts) - 1 or last.is_negated else []


def _is_guard(part: Pipeline, last: Pipeline) -> bool:
    """`grep -q` is as often an assertion, so it is a guard only of a variable's setting."""
    command = " ".join([*part.words, ""])
    sets_variable = _SETTING.match(" ".join([*last.words, ""]))
    if part.words[0] in ("(", "{") and len(part.body) == 1:
        return all(_is_guard(inner, last) for inner in part.body[0].pipelines)
    return bool(_TEST.match(command) or (sets_variable and _QUESTION.match(command)))


def _jumps(part: Pipeline) -> bool:
    if part.words[0] in ("(", "{") and part.body:
        return _jumps(part.body[-1].pipelines[0])
    return part.words[0] in _JUMPS


def _is_retry_loop(part: Pipeline) -> bool:
    """As `for i in 1 2 3; do ./flaky && break; done`, which ends non-zero when every try has failed."""
    if part.words[0] != "for" or not part.body:
        return False
    first, *_, last = part.body[-1].pipelines * 2
    return last.after == "&&" and last.words == ["break"] and not _is_guard(first, last)
