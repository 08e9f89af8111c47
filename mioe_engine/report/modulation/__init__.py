"""The report chapter for a modulation."""
