"""The study pipeline: plan, filter, train and score."""
