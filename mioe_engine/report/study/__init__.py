"""The report chapter for a study."""
