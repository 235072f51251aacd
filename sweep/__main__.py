"""``python -m sweep`` is the ``sweep`` command."""

from sweep.cli.main import main

main()
