"""Where the runs of a batch happen: here, on Docker hosts or on Slurm."""
