"""Running many jobs to answer one question: batches, probes and the searches over them."""
