"""The runner and the REST API: event, approval, comment, annotations, outputs."""
