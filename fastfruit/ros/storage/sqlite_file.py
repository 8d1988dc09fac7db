"""ROS 2's .db3 files, also after a power cut."""

import itertools
import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from fastfruit.ros.storage.stored import Stored

MAX_LOST_ROWS = 5000  # in a row, before a damaged file is taken to have ended


class SqliteFile:
    def __init__(self, path: Path) -> None:
        with ExitStack() as stack:
            journals = [file for end in ("-wal", "-journal") if (file := path.with_name(path.name + end)).is_file()]
            address = f"{path.resolve().as_uri()}?immutable=1"
            if any(file.stat().st_size for file in journals):
                # The last messages are in the journal. SQLite writes as it recovers them, so it gets a copy.
                folder = Path(stack.enter_context(TemporaryDirectory()))
                for file in (path, *journals):
                    shutil.copyfile(file, folder / file.name)
                address = (folder / path.name).as_uri()
            self._database = stack.enter_context(closing(sqlite3.connect(address, uri=True, check_same_thread=False)))
            self._database.execute("PRAGMA writable_schema = ON")  # or a file that was cut short is refused whole
            topics = self._database.execute("SELECT id, name, type FROM topics").fetchall()
            counts = {}
            with suppress(sqlite3.DatabaseError):
                counts = dict(self._database.execute("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"))
            self._opened = stack.pop_all()
        self._topics = {key: name for key, name, _ in topics if counts.get(key, not counts)}
        self.types = {name: kind for key, name, kind in topics if key in self._topics}
        self.counts = {name: counts[key] for key, name in self._topics.items() if key in counts}
        self.notes: dict[str, dict[str, str]] = {}

    def messages(self, topics: Collection[str], *, by_time: bool) -> Iterator[Stored | None]:
        keys = ", ".join(str(int(key)) for key, name in self._topics.items() if name in topics)
        rows: Iterator[int] = itertools.count(1)  # where the index is damaged, each row is tried
        with suppress(sqlite3.DatabaseError):
            query = f"SELECT id FROM messages WHERE topic_id IN ({keys}) ORDER BY {'timestamp, ' * by_time}id"
            rows = iter([row for (row,) in self._database.execute(query)])
        lost = 0
        for row in rows:
            try:
                found = self._database.execute("SELECT topic_id, data FROM messages WHERE id = ?", (row,)).fetchone()
            except sqlite3.DatabaseError:
                found = None
                yield None
            lost = 0 if found else lost + 1
            if lost > MAX_LOST_ROWS:
                return
            if found and (topic := self._topics.get(found[0], "")) in topics:
                yield Stored(topic, found[1])

    def close(self) -> None:
        self._opened.close()
