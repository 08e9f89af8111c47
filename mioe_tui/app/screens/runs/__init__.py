"""The Runs screen and the forms that queue a study or a modulation."""
