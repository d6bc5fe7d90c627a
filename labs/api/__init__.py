"""The Python API. `labs.Lab` is made of one class for each group of commands."""
