"""A finished race as a record, and that record as terminal text."""

from dataclasses import dataclass

from units import duration, times

from .measure import Result


@dataclass
class Standings:
    name: str
    title: str
    shape: tuple[int, int]
    data_bytes: int
    target: float
    lineal: Result
    peers: list[Result]

    @classmethod
    def from_json(cls, record):
        lineal = Result(**record["lineal"])
        return cls(**record | {"lineal": lineal, "peers": [Result(**p) for p in record["peers"]]})

    @property
    def size(self):
        return " × ".join(f"{count:,}" for count in self.shape)

    @property
    def fastest_peer(self):
        """Only a peer timed in this run counts."""
        accurate = [p for p in self.peers if p.status == "accurate" and not p.remembered]
        return min(accurate, key=lambda peer: peer.seconds, default=None)

    @property
    def speedup(self):
        if self.fastest_peer and self.lineal.status == "accurate":
            return self.fastest_peer.seconds / self.lineal.seconds
        return None

    @property
    def verdict(self):
        if self.lineal.status != "accurate":
            return self.lineal.status
        if not self.speedup:
            return ""
        outcome = "met" if self.speedup >= self.target else "MISSED"
        return f"{times(self.speedup)}, target {self.target:g}× {outcome}"

    def details(self):
        peers = sorted(self.peers, key=lambda p: (p.status != "accurate", p.seconds or 0))
        header = _columns("", "time", "tol", "excess", "CV error", "memory", "of X", "")
        rows = [self._row(result) for result in [self.lineal, *peers]]
        return "\n".join(
            [f"{self.title} ({self.name}, {self.size})  {self.verdict}", header, *rows]
        )

    def summary(self):
        ours = duration(self.lineal.seconds) if self.lineal.seconds else ""
        peer = self.fastest_peer
        theirs = f"{duration(peer.seconds):>9} {peer.name}" if peer else ""
        return f"{self.name:22}{ours:>9}  {theirs:40}{self.verdict}".rstrip()

    def _row(self, result):
        if result.seconds is None:
            return f"  {result.name:30}{result.status}: {result.note}"
        weighed = result.extra_bytes is not None
        notes = [result.status] * (result.status == "inaccurate") + [
            "earlier run"
        ] * result.remembered
        return _columns(
            result.name,
            "> " * (result.status == "too slow") + duration(result.seconds),
            *(_scientific(x) for x in (result.tol, result.excess, result.held_out_error)),
            f"{result.extra_bytes / 1e6:.0f} MB" if weighed else "",
            f"{result.extra_bytes / self.data_bytes:.0%}" if weighed else "",
            ", ".join(notes),
        )


def _scientific(value):
    return "" if value is None else f"{value:.0e}"


def _columns(name, *cells):
    *numbers, note = cells
    return f"  {name:30}{''.join(f'{number:>10}' for number in numbers)}  {note}".rstrip()
