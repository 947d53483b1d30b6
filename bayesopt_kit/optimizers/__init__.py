"""The optimizers: one policy each."""
