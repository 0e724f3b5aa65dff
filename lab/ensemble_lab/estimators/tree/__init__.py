"""Decision trees: fitting, input encoding, decision regions, rule text and stepwise growth."""
