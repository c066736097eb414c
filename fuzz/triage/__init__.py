"""From a failure to a report: reducing, bisecting, grouping into findings, and the page."""
