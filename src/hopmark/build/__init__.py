"""From sources to installed programs."""
