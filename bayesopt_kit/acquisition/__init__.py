"""Acquisition functions, and their maximisation over a space."""
