"""The docker engine for Windows containers."""
