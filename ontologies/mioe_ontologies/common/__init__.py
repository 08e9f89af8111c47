"""File and text utilities shared by every package."""
