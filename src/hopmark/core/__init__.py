"""Plumbing that every stage shares: errors, units, files."""
