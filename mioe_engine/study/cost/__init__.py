"""A rough estimate of a study's runtime and peak memory."""
