"""The scikit-learn interface, its results for each task, and the estimators that use one given solver."""
