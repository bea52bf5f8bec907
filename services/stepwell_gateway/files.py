"""A thread's files, as people put them in and take them out."""

from dataclasses import dataclass

from stepwell_chassis.platform import PlatformFile
from stepwell_gateway.identity import Caller
from stepwell_protocol.errors import Conflict, NotFound
from stepwell_protocol.files import File, inside, writable
from stepwell_protocol.runs import Version
from stepwell_protocol.teams import line_of
from stepwell_store import changes, erasure, files, listings
from stepwell_store.database import Database
from stepwell_store.transaction import Row, Tx


@dataclass(frozen=True)
class Files:
    database: Database
    platform: PlatformFile
    caller: Caller

    async def listed(self, thread_id: str) -> list[File]:
        found = await self.database.read(lambda tx: files.listing(tx, self._visible(tx, thread_id)))
        return [each for each in found if not each.path.endswith("/")]

    async def content(self, thread_id: str, path: str) -> bytes:
        path = inside(path)
        found = await self.database.read(lambda tx: files.content(tx, self._visible(tx, thread_id), path))
        if found is None:
            raise _absent(thread_id, path)
        return found

    async def put(self, agent: Version, thread_id: str, path: str, content: bytes) -> File:
        """The thread may be a new one, which is then the caller's."""
        caller, path = self.caller, writable(path)
        most = agent.workspace(self.platform.tenant(agent.tenant).workspace).limits.disk_megabytes

        def write(tx: Tx) -> File:
            first = next(iter(erasure.lock(tx, caller.tenant, thread_id)), None)
            user = first.user_id if first else None if caller.is_local else caller.user
            space = files.made(tx, caller.tenant, thread_id, user)
            if (first and line_of(first.id)) or not (caller.is_local or user == space.user_id == caller.user):
                raise Conflict(f"The thread id {thread_id} is taken. Choose another.")
            if first and first.agent != agent.config.name:
                raise Conflict(
                    f"Thread {thread_id} belongs to the agent {first.agent}. Use that agent, or another thread."
                )
            files.change(tx, space, {path: content}, (), most)
            return self._noted(tx, space, path, "file.uploaded")

        return await self.database.transact(write, "sync")

    async def remove(self, thread_id: str, path: str) -> File:
        path = writable(path)

        def write(tx: Tx) -> File:
            space = self._visible(tx, thread_id)
            if space is None or all(each.path != path for each in files.listing(tx, space)):
                raise _absent(thread_id, path)
            if not self.caller.is_local and space.user_id != self.caller.user:
                self.caller.need()
            gone = self._noted(tx, space, path, "file.deleted")
            files.change(tx, space, {}, [path], 0)
            return gone

        return await self.database.transact(write, "sync")

    def _visible(self, tx: Tx, thread_id: str) -> Row | None:
        """None for a thread that has had no file."""
        space = files.workspace(tx, self.caller.tenant, thread_id)
        holder = space or next(iter(listings.in_thread(tx, self.caller.tenant, thread_id)), None)
        if holder is None or self.caller.only_user not in (None, holder.user_id):
            raise NotFound(f"There is no thread {thread_id}. Check its id, which each of its runs gives.")
        return space

    def _noted(self, tx: Tx, space: Row, path: str, kind: changes.Kind) -> File:
        """Without its path or its thread's id: those may be personal, and the audit trail is for ever."""
        [file] = [each for each in files.listing(tx, space) if each.path == path]
        changes.record(tx, space.tenant_id, kind, self.caller.user, workspace=space.id, size=file.size)
        return file


def _absent(thread_id: str, path: str) -> NotFound:
    return NotFound(f"Thread {thread_id} has no file {path}. `stepwell files list` shows them.")
