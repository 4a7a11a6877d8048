"""Writing policies and replies with a model, and measuring a judge."""
