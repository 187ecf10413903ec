"""The routes. None of them knows a method by name."""
