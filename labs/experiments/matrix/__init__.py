"""One recipe under many combinations of tools and settings."""
