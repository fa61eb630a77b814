"""Where the stages meet: rules, verdicts, training and the sync of each account."""
