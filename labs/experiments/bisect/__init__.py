"""Finding the version, commit or value at which a failure starts or ends."""
