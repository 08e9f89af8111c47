"""One module per group of commands. `lazy_group` imports each on demand, and reads its `commands`."""
