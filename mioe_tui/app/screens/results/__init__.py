"""The Results screen and its views."""
