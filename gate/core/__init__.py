"""The model and the decision. Nothing here reads a file, a clock or the network."""
