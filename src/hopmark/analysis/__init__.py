"""From the table to statistics, numbers and verdicts."""
