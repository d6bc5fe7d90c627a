"""The tools of a Windows container. Each needs an installer, and so becomes an image on top of the one before."""
