"""The `locvqa` command: one file per subcommand."""
