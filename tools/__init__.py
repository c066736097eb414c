"""Scripts for those who work on pylower. They are not installed with it."""
