"""What tests of several packages share."""

from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
