"""Model loading, device selection and memory budgets."""
