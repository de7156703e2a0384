"""The subcommands of `stream-svm`, one to a file."""
