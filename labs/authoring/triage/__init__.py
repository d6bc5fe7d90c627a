"""The searches of `lab triage`: for a recipe that shows a reported failure, and for ways round it."""
