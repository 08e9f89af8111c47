"""Record types, events and scores shared by every layer."""
