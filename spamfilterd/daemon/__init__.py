"""The long-running process: account workers, the spamd socket and systemd notices."""
