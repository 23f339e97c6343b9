"""All that a project holds about a person, and which of it must be kept."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from kitewell.core import objects
from kitewell.core.errors import Invalid, TooLarge
from kitewell.core.links import Follow
from kitewell.core.messages import Message, from_stored
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.core.tables import EVENT_RUNS, RUN_APPROVALS
from kitewell.features.compliance import holds, retention
from kitewell.features.compliance.erasure import search
from kitewell.features.compliance.erasure.records import ErasurePlan
from kitewell.features.documents.objects import ARRIVALS, PARTS
from kitewell.formats.person import Person

MAX_THINGS = 100_000
MAX_TITLE = 200
_SPARED = Message("It was left out on request.")
_UNSEARCHABLE = Message(
    "It cannot be searched, and may be the only copy of another document. Take this set-aside file in and plan anew,"
    " or discard it."
)


class _Kept(NamedTuple):
    reason: Message
    on_request: bool = False


class Inventory:
    """Creating one searches the project, which blocks. The run that asks is left out, with its approvals and event."""

    def __init__(
        self, db: sqlite3.Connection, project: Project, person: Person, spare: Sequence[str], own_run: str
    ) -> None:
        self.db, self.project, self.person, self._spare = db, project, person, list(spare)
        self._kinds = objects.kinds()
        self._kept: defaultdict[str, dict[str, _Kept]] = defaultdict(dict)
        self._found, own_documents, self.unread = search.mentions(project, person)
        self._add_set_aside_files()
        self._add_own_documents(own_documents)
        self._add_linked()
        self._keep_what_must_stay()
        self._add_traces()
        self._leave_out(own_run)
        self._choose_whole_or_part()
        self._keep_what_must_stay()
        self.titles = {name: titles for name in self._kinds if (titles := self._titles(name))}
        """By kind and key, of all that was found."""
        self.stray_logs = self._found["run"] - self.titles.get("run", {}).keys()
        """The ids of runs of which only a log is left."""
        if unknown := [ref for ref in spare if not any(ref in titles for titles in self.titles.values())]:
            raise Invalid("{id!r} cannot be spared: it is not the id of anything that was found.", id=unknown[0])

    def erasable(self, kind: str) -> list[str]:
        return [ref for ref in self.titles.get(kind, ()) if ref not in self._kept[kind]]

    def reason(self, kind: str, ref: str) -> str | None:
        """Why a thing is kept, or None if it is to be erased."""
        return str(self._kept[kind][ref].reason) if ref in self._kept[kind] else None

    def is_spared(self, kind: str, ref: str) -> bool:
        """Whether a thing was left out on request, or belongs to something that was."""
        return ref in self._kept[kind] and self._kept[kind][ref].on_request

    def plan(self) -> ErasurePlan:
        erase: dict[str, list[str]] = {}
        keep: dict[str, list[str]] = {}
        for kind, titles in self.titles.items():
            for ref, title in titles.items():
                line = f"{ref} {title}".strip() if self._kinds[kind].plan_shows_key else title
                if reason := self.reason(kind, ref):
                    keep.setdefault(kind, []).append(f"{line}. {reason}")
                else:
                    erase.setdefault(kind, []).append(line)
        return ErasurePlan(
            person=self.person.identifiers,
            erase=erase,
            keep=keep,
            spare=self._spare,
            unread=self.unread,
            spellings=sorted(self.person.spellings),
        )

    def _add_set_aside_files(self) -> None:
        found, unsearchable = search.in_set_aside(self.db, self.project, self.person)
        self._found["set-aside file"] = found | unsearchable
        for content_hash in unsearchable:
            self._keep("set-aside file", content_hash, _Kept(_UNSEARCHABLE))

    def _add_own_documents(self, own: set[str]) -> None:
        """The attachments of the person's own mails go with them, unless they also came another way."""
        wholes = own
        while wholes:
            parts = PARTS.targets(self.db, wholes) - own
            wholes = parts - {part for part, whole in ARRIVALS.pairs(self.db, parts) if whole not in own}
            own = own | wholes
        self._found["document"] |= own

    def _add_linked(self) -> None:
        found = self._found
        fresh = {kind: set(refs) for kind, refs in found.items()}
        while any(fresh.values()):
            if sum(map(len, found.values())) > MAX_THINGS:
                raise TooLarge(
                    "Over {most:,} things match. Is this one person's name, and not the office's own?", most=MAX_THINGS
                )
            last, fresh = fresh, defaultdict(set)
            for link in objects.links(Follow.ERASE):
                new = link.targets(self.db, last.get(link.source, ())) - found[link.target]
                found[link.target] |= new
                fresh[link.target] |= new

    def _add_traces(self) -> None:
        """Traces that are objects themselves, such as tasks, come first, because they leave traces too."""
        links = objects.links(Follow.TRACE)
        for link in links:
            if link.target in objects.object_kinds():
                self._found[link.target] |= link.targets(self.db, self._objects(kept=False))
        self._keep_what_must_stay()
        erasable = self._objects(kept=False)
        for link in links:
            if link.target not in objects.object_kinds():
                self._found[link.target] |= link.targets(self.db, erasable)
        self._add_linked()
        for name, kind in self._kinds.items():
            if kind.left_by:
                self._found[name] |= kind.left_by(self.db, self.project, self._objects(kept=False))

    def _leave_out(self, run_id: str) -> None:
        self._found["run"].discard(run_id)
        self._found["approval"] -= RUN_APPROVALS.targets(self.db, [run_id])
        self._found["event"] -= EVENT_RUNS.back.targets(self.db, [run_id])

    def _choose_whole_or_part(self) -> None:
        """So that no row is listed both as an object and as a part of one."""
        found = self._found
        for link in objects.links(Follow.INSTEAD):
            for source, target in link.pairs(self.db, found[link.source] - self._kept[link.source].keys()):
                found[link.source].discard(source)
                found[link.target].add(target)
        wholes = self._objects(kept=False) | self._objects(kept=True)
        for name, kind in self._kinds.items():
            if kind.part_of:
                rows = self.db.execute(kind.select(kind.part_of), (to_json(found[name]),))
                found[name] = {str(key) for key, whole in rows if whole not in wholes}

    def _keep_what_must_stay(self) -> None:
        everything, covered = holds.on_everything(self.db), holds.covered(self.db)
        for kind, refs in self._found.items():
            for ref in refs:
                if ref in self._spare:
                    self._keep(kind, ref, _Kept(_SPARED, on_request=True))
                elif hold := covered.get(ref, everything):
                    self._keep(kind, ref, _Kept(Message("It is under the legal hold {id}.", id=hold)))
                elif reason := self._kinds[kind].never_erased:
                    self._keep(kind, ref, _Kept(reason))
        self._keep_retained()
        self._keep_linked()
        for link in objects.links(Follow.UNFINISHED):
            for source, ref in link.pairs(self.db, self._objects(kept=True)):
                self._keep(link.target, ref, _Kept(Message("It is unfinished work on {id}, which is kept.", id=source)))
        self._keep_linked()

    def _keep_retained(self) -> None:
        policy = retention.Policy.of(self.project)
        for kind in {rule.kind for rule in objects.retention_rules()}:
            for term in retention.terms(self.db, policy, self._found[kind], kind):
                if (until := term.keep_until) and until >= policy.today:
                    reason = Message("The retention period for `{type}` runs until {day}.", type=term.type, day=until)
                    self._keep(kind, term.document_id, _Kept(reason))

    def _keep_linked(self) -> None:
        fresh = {kind: list(kept) for kind, kept in self._kept.items()}
        while fresh:
            last, fresh = fresh, defaultdict(list)
            for link in objects.links(Follow.KEEP):
                for source, ref in link.pairs(self.db, last.get(link.source, ())):
                    if self._keep(link.target, ref, self._kept[link.source][source]):
                        fresh[link.target].append(ref)

    def _keep(self, kind: str, ref: str, kept: _Kept) -> bool:
        """Mark a thing as kept. Returns False if it was kept already, or was not found."""
        if ref in self._kept[kind] or ref not in self._found[kind]:
            return False
        self._kept[kind][ref] = kept
        return True

    def _objects(self, *, kept: bool) -> set[str]:
        kinds = objects.object_kinds()
        return {ref for kind in kinds for ref in self._found[kind] if (ref in self._kept[kind]) == kept}

    def _titles(self, name: str) -> dict[str, str]:
        kind, titles = self._kinds[name], {}
        for ref, title in self.db.execute(kind.select(kind.plan_title or kind.title), (to_json(self._found[name]),)):
            text = title.decode(errors="replace") if isinstance(title, bytes) else title or ""
            titles[str(ref)] = " ".join(str(from_stored(text))[:MAX_TITLE].split())
        return dict(sorted(titles.items()))
