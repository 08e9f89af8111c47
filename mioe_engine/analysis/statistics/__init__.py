"""Resampling, confidence intervals, null distributions and rank correlation."""
