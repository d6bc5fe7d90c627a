"""Two builds under conditions that should not matter: are the artifacts identical?"""
