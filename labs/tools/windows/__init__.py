"""The tools of a Windows recipe: unpacked into layers, or installed into images."""
