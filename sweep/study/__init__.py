"""A study from its definition to its results: workflow, plan, run and reduction."""
