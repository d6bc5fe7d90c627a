"""What a failed build lacks, and which package has it."""
