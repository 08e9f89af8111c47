"""The views of the Results screen."""
