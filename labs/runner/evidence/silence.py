"""The line of a makefile or of a bash script at which a step failed without a word.

A makefile's line is named by make. For a script's, the failed command is run again with a trap in each bash.
"""

from __future__ import annotations

import re

from msgspec.structs import replace

from labs.diagnostics.ending import ending_of, last_lines
from labs.engines.engine import Session
from labs.engines.script import ScriptFailed, output_of
from labs.model.plan import EVIDENCE_DIR, Plan
from labs.model.snapshot import StepResult

_LONGEST_REPEAT = 30
_MAKE_GAVE_UP = re.compile(r"(?m)^(\S*make\S*): \*\*\* \[([^\s:]+):(\d{1,9}): ")
_SCRIPT = re.compile(r"\bbash\b|/\w|\bmake\b")
_STATE, _TRAPS, _NOTES = (f"{EVIDENCE_DIR}/{name}" for name in ("state", "traps", "silence"))

_MAKE_LINE = f"""
_lab_folder=$1 _lab_file=$2 _lab_number=$3
. {_STATE} &>/dev/null
cd "$_lab_folder" && sed -n "$_lab_number p" "$_lab_file"
"""
# Each note is the shell's depth and the text of its line.
_IN_EACH_BASH = f"""
_lab_home=$PWD
_lab_note() {{
  local lines file=${{BASH_SOURCE[$1]-}}
  [[ $file == /* ]] || file=$_lab_home/$file
  [[ ! -f $file ]] || {{ mapfile -t -n 1 -s $(($2 - 1)) lines <"$file"; echo "$SHLVL ${{lines[*]}}" >>{_NOTES}; }}
}}
exit() {{ local status=${{1-$?}}; [[ $status == 0 ]] || _lab_note 2 "$BASH_LINENO"; builtin exit "$status"; }}
set -E; trap '_lab_note 1 $LINENO' ERR
"""
_AGAIN = f"""
[[ -s {_STATE} ]] || exit
echo "$1" >{_TRAPS}; : >{_NOTES}
. {_STATE} &>/dev/null
(export BASH_ENV={_TRAPS}; eval "$1") &>/dev/null || tail -n 20 {_NOTES}
"""


def inner_line(session: Session, plan: Plan, failed: StepResult, log_end: str) -> str:
    """Empty if the step said why it failed, or if no such line is found."""
    if not all(line.startswith("make: [") for line in ending_of(last_lines([log_end]))):
        return ""
    step = next(step for step in plan.steps if step.name == failed.name)

    def ask(script: str, *arguments: str) -> str:
        argv = (step.argv[0], "-c", script, "lab", *arguments)
        try:
            return output_of(session, replace(step, argv=argv, timeout=3 * failed.seconds + 10))
        except ScriptFailed:
            return ""

    is_worth_a_repeat = failed.seconds < _LONGEST_REPEAT and _SCRIPT.search(failed.command)
    if is_worth_a_repeat and (line := _innermost(ask(_AGAIN, _IN_EACH_BASH))):
        return line
    if gave_up := _MAKE_GAVE_UP.search(log_end):
        entering = rf"(?m)^{re.escape(gave_up[1])}: Entering directory .(.*).$"
        *_, folder = ".", *re.findall(entering, log_end[: gave_up.start()])
        return ask(_MAKE_LINE, folder, gave_up[2], gave_up[3]).strip()[:500]
    return ""


def _innermost(notes: str) -> str:
    """A script's failure fails the one that called it, so the last notes go from the innermost outwards."""
    depth, found = 0, ""
    for level, text in reversed(re.findall(r"(?m)^(\d{1,9}) (.*)", notes)):
        if int(level) <= depth:
            break
        depth, found = int(level), text
    return found.strip()[:500]
