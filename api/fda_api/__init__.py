"""The HTTP interface and the `fda` command."""
