"""The Bayesian linear model behind `LinTS`: a GP with a linear kernel, kept in weight space."""
