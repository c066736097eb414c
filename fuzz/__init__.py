"""What drives the passes and the oracle: generators, campaigns, reports and the command line."""
