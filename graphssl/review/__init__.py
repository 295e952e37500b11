"""Reviewing a fitted model of any task: rows to label, audits, accepted rows and explanations."""
