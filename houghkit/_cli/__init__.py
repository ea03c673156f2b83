"""What the commands share: listing inputs, batches, progress, output formats and errors."""
