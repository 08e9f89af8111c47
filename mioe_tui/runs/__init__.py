"""Studies and modulations as queued background processes, which outlive the process that started them."""
