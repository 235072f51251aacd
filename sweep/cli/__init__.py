"""The command line. Data goes to standard output, and everything else to standard error."""
