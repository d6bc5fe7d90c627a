"""Makes the corpus's logs with real tools, in lab's containers: python make_logs.py [CASE...]"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import tomli

from labs import Lab

HERE = Path(__file__).parent
CORPUS = tomli.loads((HERE / "cases.toml").read_text(encoding="utf-8"))
TABLES = "[source]\npath = 'source'\n[collect]\nartifacts = ['logs/*']\n"
# Each case runs in a folder of its own. Its status and its output are not the step's.
RUN_ALL = """
mkdir logs
for script in *.sh; do
  name=${script%.sh}
  (cd "$name"; bash -e -o pipefail "../$script" >"../logs/$name.log" 2>&1) || true
done
"""


def make_logs(tools, cases):
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        for name, case in cases.items():
            (source / name).mkdir(parents=True)
            (source / f"{name}.sh").write_text(case["run"], encoding="utf-8")
            for file, text in {".keep": "", **case.get("files", {})}.items():
                (source / name / file).write_text(text, encoding="utf-8")
        for shared in HERE.glob("*.txt"):
            shutil.copy(shared, source)
        recipe = Path(scratch, "corpus.toml")
        rest = f"{TABLES}[[step]]\nrun = {json.dumps(RUN_ALL)}\n"
        recipe.write_text(f"{CORPUS['tools'][tools]}\n{rest}", encoding="utf-8")
        run = Lab().run(recipe)
        assert run.status == "passed", run.text()
        for artifact in run.artifacts:
            shutil.copyfile(artifact.stored, HERE / artifact.path)


if __name__ == "__main__":
    chosen = {name: case for name, case in CORPUS["case"].items() if name in sys.argv[1:] or not sys.argv[1:]}
    for tools in CORPUS["tools"]:
        if cases := {name: case for name, case in chosen.items() if case["tools"] == tools}:
            make_logs(tools, cases)
