"""One module for each command, with its `USAGE`, `configure(parser)` and `run(args)`."""
