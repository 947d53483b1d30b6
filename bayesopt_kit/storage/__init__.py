"""An append-only log of events, and state that is kept in step with one."""

from bayesopt_kit.storage.log import Event, Log, Storage, open_log
from bayesopt_kit.storage.replica import Replica

__all__ = ["Event", "Log", "Replica", "Storage", "open_log"]
