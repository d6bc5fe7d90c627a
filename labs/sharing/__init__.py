"""What leaves this machine: bundles, exports and extracted runs."""
