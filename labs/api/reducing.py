"""`lab reduce`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from labs.api.call import Commands, Options, Reference, Sets, StrPath, assignments, named
from labs.model.errors import UsageError
from labs.store.user_file import UserFile

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from labs.api.results.reduce import ReduceResult


class Reducing(Commands):
    def reduce(
        self,
        run: Reference,
        output: StrPath = "reduced",
        *,
        good: Sets = (),
        force: bool = False,
        **options: Unpack[Options],
    ) -> ReduceResult:
        """Turn a compile error or a compiler's crash into one small file, its command and its recipe."""
        from labs.api.results.reduce import ReduceResult
        from labs.experiments.reduce.run import reduce

        folder = Path(output)
        if folder.exists() and (not folder.is_dir() or (any(folder.iterdir()) and not force)):
            raise UsageError(f"{folder} exists, so it is not written to.", "Name another folder, or add --force.")
        with self._call(options) as call:
            failed, job = call.references.run_if_any(named(run)), call.job(run)
            how = call.run_options(failed.until if failed else None)
            result = ReduceResult(call.store, reduce(call.ctx, job, failed, assignments(good), folder, how))
            UserFile(result.report, replace=force).write(result.markdown())
            return call.finished(result)
