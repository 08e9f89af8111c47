"""Dataset export: row selection, JSONL files and snapshots."""
