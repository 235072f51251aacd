"""Which kind of transition the sizes of a study show, and its values at infinite size."""
