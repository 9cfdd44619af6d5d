"""From the table and a report's definition to HTML and PDF."""
