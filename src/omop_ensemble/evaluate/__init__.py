"""Metrics, calibration and comparisons, from predictions and labels alone."""
