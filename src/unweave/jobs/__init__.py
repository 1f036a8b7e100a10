"""The steps of each job, in order, with their results and models."""
