"""From plans and records to one long-form table."""
