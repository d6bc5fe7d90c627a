"""What a recipe adds to a run, each as a `RunExtension`."""
