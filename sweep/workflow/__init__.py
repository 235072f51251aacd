"""What the user asks for: the workflow, and a model of one's own."""
