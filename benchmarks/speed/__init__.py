"""Times each way in beside its peer, in the same run. It needs bogofilter, spamc, Dovecot and, as root, rspamd."""
