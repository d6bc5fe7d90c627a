"""One small module per command; the only place that prints or exits."""
