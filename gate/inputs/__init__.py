"""Files to policies, frameworks, configuration and cases, each with its lines."""
