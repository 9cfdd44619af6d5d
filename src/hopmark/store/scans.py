"""What a link scan adds to its record."""

from hopmark.store.stored import Stored


class Finding(Stored):
    parts: list[tuple[str, str]]
    """Each a kind and a name. One of them is at fault."""
    cause: str
    share: float | None = None
    """Of the rate of like routes."""
    note: str = ""
    confirmed: bool = True
    nodes: list[str] = []
    """To keep jobs off."""
    witnesses: list[str] = []
    """Nodes between which it shows."""

    def in_words(self, nic: object = None) -> str:
        of_nic = "the NIC of" if nic is None else f"NIC {nic} of"
        parts = (f"{of_nic if kind == 'NIC' else kind} {name}" for kind, name in self.parts)
        share = "" if self.share is None else f" ({self.share:.0%} of the usual rate)"
        return f"{' or '.join(parts)}: {self.cause}{share}" + f"; {self.note}" * bool(self.note)


class ScannedNode(Stored):
    name: str
    pairs: int
    judged: int
    """Of those pairs, the ones that had their links to themselves, and like pairs beside them."""
    best_bytes_per_s: float | None = None


class Scan(Stored):
    nodes: list[ScannedNode]
    pairs: list[tuple[int, int, float, bool, bool]]
    """Two indices of nodes, the bytes a second each way, and whether alone, and whether crowded."""
    pairs_left_out: int
    """Besides those of nodes that a finding names as lost."""
    links: int
    links_covered: int
    routes_known: bool
    findings: list[Finding]
