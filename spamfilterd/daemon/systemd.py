"""Notices to systemd (sd_notify). Outside a service they go nowhere, and a failure to send stops nothing."""

import logging
import os
import socket
import time
from collections.abc import Mapping

log = logging.getLogger(__name__)


class SystemdNotifier:
    """Sends state changes and watchdog pings. `watchdog_seconds` is None if systemd expects no pings."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        address = environment.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        period = environment.get("WATCHDOG_USEC", "")
        for_us = environment.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self.watchdog_seconds = int(period) / 1e6 if period.isdigit() and for_us else None
        self._pinged_at = float("-inf")

    def keep_alive(self) -> None:
        """Pings the watchdog if that is due."""
        if self.watchdog_seconds and time.monotonic() - self._pinged_at >= self.watchdog_seconds / 4:
            self._pinged_at = time.monotonic()
            self.send("WATCHDOG=1")

    def send(self, notice: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(notice.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            log.warning("cannot notify systemd: %s", error)
