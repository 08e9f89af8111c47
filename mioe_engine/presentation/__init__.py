"""Table specifications shared by the command line, the app and the report."""
