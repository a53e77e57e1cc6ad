"""One back end for each way to reach a model."""
