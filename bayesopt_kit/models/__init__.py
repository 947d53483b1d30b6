"""Models of the objective. Importing this package loads torch."""
