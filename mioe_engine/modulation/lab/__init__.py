"""Interactive modulation and interchange on single prompts."""
