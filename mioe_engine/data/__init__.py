"""Dataset rows to prompts and base/source pairs."""
