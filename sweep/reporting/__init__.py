"""One HTML page with the figures and tables of a study."""
