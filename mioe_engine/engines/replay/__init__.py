"""The replay engine: reruns only the layers and tokens that a patch can change."""
