"""Finding tubers without a trained model."""
