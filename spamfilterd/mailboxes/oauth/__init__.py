"""OAuth2 for IMAP accounts: the provider's endpoints, the two ways to sign in, and the stored grant."""
