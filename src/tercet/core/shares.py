"""A limit that no one caller can use up."""

from tercet.protocol.errors import TooBusy


class Shares:
    """Each sender may hold `share` of what the others have left. A sender of None may hold all of it."""

    def __init__(self, limit: int, share: float, what: str) -> None:
        self.total = 0
        self._limit, self._share, self._what = limit, share, what
        self._held: dict[str | None, int] = {}

    def held_by(self, sender: str | None) -> int:
        return self._held.get(sender, 0)

    def has_room(self, sender: str | None, amount: int = 1) -> bool:
        held = self._held.get(sender, 0)
        left = self._limit - self.total + held
        return held + amount <= (left * self._share if held and sender is not None else left)

    def check(self, sender: str | None, amount: int = 1) -> None:
        if self.has_room(sender, amount):
            return
        if self.total + amount > self._limit:
            raise TooBusy(f"The server is at its limit of {self._limit:,} {self._what}.")
        held = f"{self._held[sender]:,} {self._what}"
        raise TooBusy(f"You have {held}, which is your share of the limit of {self._limit:,}.")

    def take(self, sender: str | None, amount: int = 1) -> None:
        """Raises `TooBusy` where there is no room."""
        held = self._held.get(sender, 0) + amount
        if held > (self._limit - self.total) * self._share:  # Below this there is surely room.
            self.check(sender, amount)
        self._held[sender] = held
        self.total += amount

    def add(self, sender: str | None, amount: int = 1) -> None:
        """Count what is too late to refuse."""
        self._held[sender] = self._held.get(sender, 0) + amount
        self.total += amount

    def release(self, sender: str | None, amount: int = 1) -> None:
        self.total -= amount
        if left := self._held.pop(sender, 0) - amount:
            self._held[sender] = left
