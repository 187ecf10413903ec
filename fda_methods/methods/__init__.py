"""One module for each job method."""
