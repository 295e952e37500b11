"""One HTML page on a fitted estimator, for whoever has to sign off its labels."""

from graphssl.report.writing import write_report

__all__ = ["write_report"]
