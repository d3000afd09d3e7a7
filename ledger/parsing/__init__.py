"""Read what people type, and what Python callers pass: times, probabilities and the values of options."""
