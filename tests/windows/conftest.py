import shutil

import pytest
from windows.wine import PowerShell, Wine

from labs.inputs.conda import host_program
from labs.store.context import Context
from labs.store.home import Store


@pytest.fixture(scope="session")
def warm_ctx(warm_home):
    store = Store(warm_home)
    yield Context(store=store)
    store.close()


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("wine")
    with Wine(prefix).booted() as booted:
        yield booted
    shutil.rmtree(prefix, ignore_errors=True)


@pytest.fixture(scope="session")
def powershell(warm_ctx):
    return PowerShell(host_program(warm_ctx, "powershell", "pwsh"))
