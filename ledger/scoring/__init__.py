"""The formulas: arrays in, arrays out."""
