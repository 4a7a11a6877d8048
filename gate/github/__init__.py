"""The GitHub side of the Action: the event, approval, and all that is published."""

#: What a workflow's `uses:` line names.
ACTION = "policyeval/policyeval-action@v1"
