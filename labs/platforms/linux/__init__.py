"""Linux containers: a root, and a layer for each tool."""
