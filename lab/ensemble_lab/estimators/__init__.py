"""The base learners, which are fitted alone or as the members of an ensemble."""
