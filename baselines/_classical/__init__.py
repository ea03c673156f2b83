"""The five estimators that need no training."""
