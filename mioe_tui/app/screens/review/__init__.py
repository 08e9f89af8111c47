"""The Review screen and its dialogs."""
