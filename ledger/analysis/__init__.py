"""Load a ledger as columns, select the forecasts to score, and score them. Nothing here needs pandas."""
