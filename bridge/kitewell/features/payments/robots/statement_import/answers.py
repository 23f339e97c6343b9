"""A person's answers about a statement: the one given with this run, and those remembered from earlier runs."""

import re
from collections.abc import Mapping
from pathlib import PurePath

from kitewell.core.ids import keyed_id
from kitewell.features.payments.statement_records import Answer, Overlap, RememberedAnswer, StatementSummary
from kitewell.formats.statements.records import Statement, full_iban

_PAYEES_REMEMBERED = 50


def export_key(statement: Statement, file_name: str) -> str:
    """A key that `giro-03.csv` and `giro-04.csv` share, if they have the same columns and name no account."""
    name = _letters(PurePath(file_name).stem)
    return keyed_id("export", full_iban(statement.account) or statement.account or f"{statement.layout} {name}")


class Answers:
    """The answers for one statement. The keys of `remembered` are hashes."""

    def __init__(
        self, summary: StatementSummary, given: Answer | None, remembered: Mapping[str, RememberedAnswer]
    ) -> None:
        self._summary, self._given, self._remembered = summary, given, remembered
        self.to_remember: dict[str, Answer] = {}
        self.used_from: set[str] = set()
        """The documents whose answers have decided on this statement."""

    def positive(self, statement: Statement) -> Answer | None:
        """What positive amounts mean: `charges` or `income`, or None if a person must say."""
        if statement.signs == "stated":
            return "income"
        own = keyed_id("signs", self._summary.statement_id)
        if statement.signs == "oldest open":  # the answer is about one booking, and says nothing of the next file
            if self._given in ("charges", "income"):
                self._remember(self._given, own)
                return self._given
            return self._recall(own)
        of_export = keyed_id("signs", f"{statement.layout} {self._summary.export}")
        card_layout = keyed_id("card layout", f"{statement.layout} {statement.account or ''}")
        if self._given in ("charges", "income"):
            keys = [of_export, *_payee_keys(statement)[:_PAYEES_REMEMBERED]] if statement.signs != "assumed" else []
            self._remember(self._given, own, *keys, *([card_layout] if self._given == "charges" else []))
            if not keys and of_export not in self._remembered:
                self._remember(self._given, of_export)
            return self._given
        if answer := self._recall(own):
            return answer
        if statement.signs != "assumed":
            return self._recall(of_export, *_payee_keys(statement))
        # With a card's columns, this is the card's month of refunds, or another account's file.
        if card_layout not in self._remembered:
            return "income"
        answer = self._recall(of_export, *_payee_keys(statement))
        return None if answer == "charges" and statement.is_mostly_negative else answer

    def accepts_balances(self, force: bool) -> bool:
        key = keyed_id("balances", self._summary.statement_id)
        if force or self._given == "accept":
            self._remember("accept", key)
            return True
        return self._recall(key) is not None

    def overlap(self, source: StatementSummary) -> Overlap | None:
        """Whether the doubtful bookings repeat the source's.

        This run's answer goes to the first export that has none.
        """
        own = keyed_id("overlap", f"{self._summary.statement_id} {source.export}")
        answer = self._recall(own)
        if answer is None and self._given in ("same", "different"):
            answer, self._given = self._given, None
            self._remember(answer, own)
            earlier = self._remembered.get(key := self._overlap_key(source))
            # With one export key and a named account, the doubt is only about these bookings.
            settled = self._has_my_export(source) and (source.account or (earlier and earlier.answer == "different"))
            if source.export and not settled:
                self._remember(answer, key)
        return "same" if answer == "same" else "different" if answer else None

    def earlier_overlap(self, source: StatementSummary) -> Overlap | None:
        """The answer about earlier files of these exports.

        It is void once one export key has meant different accounts.
        """
        answer = self._recall(self._overlap_key(source))
        return "same" if answer == "same" else "different" if answer and not self._has_my_export(source) else None

    def _has_my_export(self, source: StatementSummary) -> bool:
        return source.export == self._summary.export

    def _overlap_key(self, source: StatementSummary) -> str:
        return keyed_id("overlap", " ".join(sorted((source.export or "", self._summary.export or ""))))

    def _remember(self, answer: Answer, *keys: str) -> None:
        self.to_remember |= dict.fromkeys(keys, answer)
        self.used_from.add(self._summary.document_id)

    def _recall(self, *keys: str) -> Answer | None:
        """The answer that is remembered under these keys, or None unless they all agree."""
        found = [self._remembered[key] for key in keys if key in self._remembered]
        if len({each.answer for each in found}) != 1:
            return None
        self.used_from.update(each.document_id for each in found)
        return found[0].answer


def _payee_keys(statement: Statement) -> list[str]:
    """Keys from the texts of positive amounts.

    They identify an export that names no account and has a new file name.
    """
    texts = (_letters(f"{e.counterparty or ''}{e.reference or ''}") for e in statement.entries if e.amount > 0)
    scope = f"{statement.layout} {statement.account or ''}"
    return [keyed_id("payee", f"{scope} {text}") for text in dict.fromkeys(texts) if len(text) > 3]


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]+", "", text.casefold())
