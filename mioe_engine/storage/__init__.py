"""Files of studies and modulations."""
