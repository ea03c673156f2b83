"""From a mask to single, measured tubers."""
