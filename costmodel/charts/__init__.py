"""Charts as plain plotly specifications, each with the table behind it."""
