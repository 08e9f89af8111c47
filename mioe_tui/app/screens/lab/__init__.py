"""The Lab screen: interactive modulation and interchange on a model that stays loaded."""
