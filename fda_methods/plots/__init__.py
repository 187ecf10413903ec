"""Pictures of results, as Vega-Lite. Each is drawn from the stored result alone."""
