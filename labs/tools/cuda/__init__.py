"""The CUDA toolkit, from each of its origins."""
