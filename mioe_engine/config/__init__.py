"""Study configuration: keys, validation and presets."""
