"""Measures the features for training, each beside its yardstick in the same run."""
