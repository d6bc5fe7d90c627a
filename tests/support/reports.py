"""Bug reports and the files of their projects."""

import io

from labs.authoring.draft.report import read_report
from labs.buildsystems.files import Files


def report_of(text):
    return read_report(io.BytesIO(text.encode()))


def files_of(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return Files(folder, frozenset(texts))
