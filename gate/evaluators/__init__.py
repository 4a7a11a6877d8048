"""One evaluator for each kind of suite: cases in, findings out."""
