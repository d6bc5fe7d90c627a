"""Downloads that steps make: replayed from the store, recorded, or noticed and named."""
