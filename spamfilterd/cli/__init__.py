"""Arguments, output and exit codes. One file a command, imported on use."""
