"""A Message to numbers: hashed words and 4-grams, and facts about the sender and the links."""
