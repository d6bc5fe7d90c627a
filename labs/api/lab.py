"""The object that the command line, scripts and tests all call."""

from __future__ import annotations

from labs.api.catalogue import Catalogue
from labs.api.comparing import Comparing
from labs.api.files import ResultFiles
from labs.api.locking import Locking
from labs.api.projects import Projects
from labs.api.records import Records
from labs.api.reducing import Reducing
from labs.api.reports import Reports
from labs.api.running import Running
from labs.api.searching import Searching
from labs.api.sharing import Sharing
from labs.api.triaging import Triaging
from labs.api.upkeep import Upkeep


class Lab(
    Catalogue,
    Comparing,
    ResultFiles,
    Locking,
    Projects,
    Records,
    Reducing,
    Reports,
    Running,
    Searching,
    Sharing,
    Triaging,
    Upkeep,
):
    """A method for each command. A result has an attribute for each key of `--json`, and an `exit_status`.

    A project's failure is a result. A wrong recipe or argument raises UsageError, and trouble that leaves no
    result raises LabError. Ctrl-C and `cancel` raise Cancelled. Methods may be called from several threads.
    """
