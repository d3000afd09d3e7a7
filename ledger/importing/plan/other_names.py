"""Call an event by the name that the ledger has for it, where a file names it otherwise."""

from collections.abc import Callable, Collection

from ledger import arrow
from ledger.core import names
from ledger.importing.staged import Partition


class OtherNames:
    """Knows an event whose title was edited by its identity, and one stored as `17.0` by that spelling.

    `names_ending_with` returns the ledger's name for each of some identities, and `known_keys` those of some
    normalized names that the ledger has.
    """

    def __init__(
        self,
        names_ending_with: Callable[[Collection[str]], dict[str, str]],
        known_keys: Callable[[Collection[str]], set[str]],
    ) -> None:
        self._names_ending_with, self._known_keys = names_ending_with, known_keys
        self._by_identity: dict[str, str] = {}

    def applied_to(self, partition: Partition) -> tuple[Partition, list[int]]:
        """Return a partition with the ledger's names, and the positions of the events whose name that changed."""
        events = partition.events
        if all(events[column].unique().to_pylist() == [""] for column in ("identity", "written_name")):
            return partition, []
        given, keys = events["name"].to_pylist(), events["key"].to_pylist()
        identities = list(map(names.normalize, events["identity"].to_pylist()))
        self._by_identity |= self._names_ending_with(set(identities) - self._by_identity.keys() - {""})
        written = events["written_name"].to_pylist()
        existing = self._known_keys({names.normalize(name) for name in written if name})
        held_as_given = self._known_keys(keys) if existing else set()
        renamed = []
        for position, (identity, as_written) in enumerate(zip(identities, written, strict=True)):
            name = self._by_identity.setdefault(identity, given[position]) if identity else given[position]
            if existing and keys[position] not in held_as_given and names.normalize(as_written) in existing:
                name = as_written
            if name != given[position] and names.normalize(name) != keys[position]:
                given[position], keys[position] = name, names.normalize(name)
                renamed.append(position)
        for column, texts in {"name": given, "key": keys}.items() if renamed else ():
            events = events.set_column(events.schema.get_field_index(column), column, arrow.strings(texts))
        return Partition(events, partition.forecasts), renamed
