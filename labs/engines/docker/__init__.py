"""The engine for a Docker or Podman daemon, here or elsewhere."""
