"""The engines for Windows recipes: Docker's Windows containers, and Wine."""
