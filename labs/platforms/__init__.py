"""From a job to a plan, for each operating system."""
