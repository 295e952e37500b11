"""Fitted models: scores, held-out scores, calibration and class shares."""
