"""What is built on runs and snapshots: comparing, searching and sharing."""
