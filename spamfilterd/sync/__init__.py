"""Observes a mailbox, steps each message's state through `machine`, and carries out the moves."""
