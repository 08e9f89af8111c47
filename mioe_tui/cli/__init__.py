"""The `mioe` command line."""
