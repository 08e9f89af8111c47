"""Export of fitted patches to pyvene."""
