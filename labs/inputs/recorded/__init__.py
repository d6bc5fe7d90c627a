"""What steps download: recording it, and fetching it again by the lock."""
