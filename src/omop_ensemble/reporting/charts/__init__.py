"""Each figure, defined once in Vega-Lite."""
