"""One process for a whole mail server, with a home and a model for each user."""
