"""The one search that changes a recipe until a goal is met."""
