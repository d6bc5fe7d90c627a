"""Windows containers: an image for each tool."""
