"""What lab keeps on disk, safe under concurrent runs and kills."""
