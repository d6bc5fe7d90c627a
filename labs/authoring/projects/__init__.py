"""Reading a project: its build systems, and the steps and tools that each takes."""
