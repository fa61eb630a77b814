"""What a newcomer meets: setting up an account, checking it, the service and the demo."""
