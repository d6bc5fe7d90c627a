"""A pytest plug-in for Wine: it leaves out the tests that start `lab`, which takes seconds there."""


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not {"lab", "cold_lab"} & set(item.fixturenames)]
