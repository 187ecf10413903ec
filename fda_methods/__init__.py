"""Job specs, their results, and the few lines that join them to the engine."""
