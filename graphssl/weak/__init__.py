"""Learning from weak labels: the votes of rules, crowds and other models."""
