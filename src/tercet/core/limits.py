from dataclasses import dataclass, fields

from tercet.protocol.wire import MAX_MESSAGE_BYTES, MAX_NESTING


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Bounds on all that a client controls, for one process. Times are in seconds."""

    message_bytes: int = MAX_MESSAGE_BYTES
    nesting: int = MAX_NESTING
    share: float = 0.25  # How much one caller may hold, of what the others have left of a limit.
    calls: int = 1000
    threads: int = 2000
    parked_calls: int = 1000
    parked_calls_per_caller: int = 100
    durable_calls: int = 10_000
    streams: int = 10_000
    subscriptions: int = 1000
    subscription_bytes: int = 32 * 2**20
    stored_bytes: int = 256 * 2**20
    request_bytes: int = 192 * 2**20
    reply_bytes: int = 448 * 2**20
    transfer_seconds: float = 30
    call_seconds: float = 600
    question_seconds: float = 600
    task_seconds: float = 3600
    durable_seconds: float = 7 * 24 * 3600
    session_seconds: float = 3600
    keep_alive_seconds: float = 15
    grace_seconds: float = 5

    def __post_init__(self) -> None:
        for field in fields(self):
            if not getattr(self, field.name) > 0:
                raise ValueError(f"The limit {field.name} must be above zero.")
        if self.share > 1:
            raise ValueError("The limit share is a part of the whole, so at most 1.")
