"""A form as a list of fields: the text that each shows, and the keys of a file that typing in it changes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import msgspec

from kitewell.core.config.editing import Keys
from kitewell.core.config.event_filters import EventFilter
from kitewell.core.config.fields import Field, Kind
from kitewell.core.config.reading import BrokenFile
from kitewell.core.config.values import NAME_PATTERN
from kitewell.core.errors import Invalid
from kitewell.core.languages import translated
from kitewell.core.messages import Message
from kitewell.interfaces.console.wording import as_text


@dataclass(frozen=True)
class Form:
    fields: Sequence[Field]
    settings: object = None
    """What it shows: a record or a mapping."""

    @staticmethod
    def worded(field: Field) -> Field:
        """The field in the reader's language. A choice that is its own label is a name, and stays."""
        if field.literal:
            return field
        choices = {value: label if label == value else translated(label) for value, label in field.choices.items()}
        return replace(field, label=translated(field.label), hint=translated(field.hint), choices=choices, literal=True)

    def shown(self, field: Field) -> str:
        """The text in a field. For a secret, that is the secret's name."""
        return _as_sent(_text(field.kind, self.value(field))) or field.default

    def ticks(self, field: Field) -> dict[str, bool]:
        """Each choice, and whether it is ticked. The list's own items come first, even those that are no choice."""
        held = dict.fromkeys(_items(self.shown(field)), True)
        return held | {choice: False for choice in field.choices if choice not in held}

    def changes(self, given: Mapping[str, str]) -> dict[Keys, object]:
        """The keys that the user changed, so that the rest keeps its spelling. Secrets are left to the caller."""
        changes: dict[Keys, object] = {}
        gone: dict[Keys, object] = {}
        for each in self.fields:
            typed = self._typed(each, given)
            if each.required and not typed and each.kind != "secret":
                raise Invalid("{label}: Fill this in.", label=self.worded(each).label)
            if each.kind == "secret" or typed == self.shown(each):
                continue
            try:
                changes[each.keys] = _parsed(each, typed, self.value(each))
            except Invalid as error:
                raise Invalid("{label}: {error}", label=self.worded(each).label, error=error) from None
            if each.leading and not typed:
                gone[each.keys[:1]] = None
        return self._with_short_forms(changes, given) | gone

    def _with_short_forms(self, changes: dict[Keys, object], given: Mapping[str, str]) -> dict[Keys, object]:
        """Write out the values of a short form such as `retry: 5`, or a change to another key would replace them."""
        for each in self.fields:
            siblings = [value for keys, value in changes.items() if keys[0] == each.keys[0]]
            if (each.leading or each.short) and siblings and each.keys not in changes:
                if typed := self._typed(each, given):
                    changes = {each.keys: _parsed(each, typed, self.value(each)), **changes}
                elif each.leading and any(siblings):
                    raise Invalid("{label}: Fill this in too.", label=self.worded(each).label)
        return changes

    @contextmanager
    def naming_fields(self, within: str) -> Iterator[None]:
        """Reports a problem in the file under the label of its field. `within` is a pattern for the keys above."""
        try:
            yield
        except BrokenFile as broken:
            key, message = f"{broken.problem.key}.", broken.problem.message
            at_fault = (each for each in self.fields if re.match(rf"{within}{re.escape(each.key)}[.\[]", key))
            labelled = (Message("{label}: {error}", label=self.worded(each).label, error=message) for each in at_fault)
            raise Invalid(next(labelled, message)) from None

    def value(self, field: Field) -> object:
        value = self.settings
        for name in field.keys:
            value = value.get(name) if isinstance(value, dict) else getattr(value, _attribute(value, name), None)
        return value

    def _typed(self, field: Field, given: Mapping[str, str]) -> str:
        if field.kind == "list" and field.choices:
            return ", ".join(name for name in self.ticks(field) if f"{field.key}:{name}" in given)
        unsent = "" if field.kind == "switch" else self.shown(field)
        return _as_sent(given.get(field.name, unsent))


def defaults_of(settings: type[msgspec.Struct]) -> dict[str, object]:
    return {
        each.name: each.default for each in msgspec.structs.fields(settings) if each.default is not msgspec.NODEFAULT
    }


def checked_name(typed: str) -> str:
    if not re.match(NAME_PATTERN, typed.strip()):
        raise Invalid("Name: use up to 100 letters, digits, '-' and '_', with no spaces.")
    return typed.strip()


def below(keys: Keys, changes: Mapping[Keys, object]) -> dict[Keys, object]:
    return {(*keys, *inner): value for inner, value in changes.items()}


def _attribute(settings: object, key: str) -> str:
    """A key such as `if` has another name in Python."""
    keys = getattr(settings, "__struct_encode_fields__", ())
    return settings.__struct_fields__[keys.index(key)] if isinstance(settings, msgspec.Struct) and key in keys else key


def _as_sent(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text).strip()


def _text(kind: Kind, value: object) -> str:
    match kind, value:
        case (_, None) | ("number", 0) | ("switch", False):
            return ""
        case "switch", _:
            return "on"
        case "list", list() as items:
            return ", ".join(dict.fromkeys(item.name if isinstance(item, EventFilter) else item for item in items))
        case "lines", list() as items:
            return "\n".join(item if isinstance(item, str) else msgspec.json.encode(item).decode() for item in items)
        case "items", list() as items:
            return "\n".join(_line(item, quoted=len(items) == 1 and _is_reference(item)) for item in items)
        case "values", dict() as pairs:
            return "\n".join(f"{name} = {_line(value)}" for name, value in pairs.items())
        case "pairs", dict() as pairs:
            return "\n".join(f"{name} = {text}" for name, text in pairs.items() if "\n" not in text)
        case ("value" | "json", _) | (_, list() | dict() | bool()):
            return as_text(value)
    return str(value)


def _parsed(field: Field, text: str, before: object) -> object:
    """The value that a field's text stands for. None removes the key."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    match field.kind:
        case "switch":
            return bool(text)
        case "pairs":
            return _pairs(lines, before) or None
        case _ if not text:
            return None
        case "list":
            return _listed(_items(text), before) or None
        case "lines":
            return [_json(line) if line.startswith('{"') else line for line in lines]
        case "items":
            return text if _is_reference(text) else list(map(_from_line, lines))
        case "values" if _is_reference(text):
            return text
        case "values":
            return {name: _from_line(line) for name, line in _pairs(lines, None).items()}
        case "json":
            return _json(text, type(before))
        case "value":
            return _value(text)
        case "number" if re.fullmatch(r"[0-9]{1,9}", text):
            return int(text)
    return f"{text}\n" if "\n" in text else text


def _is_reference(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"\$\{.*\}", value))


def _line(value: object, quoted: bool = False) -> str:
    """A value on one line. Text is put in quotes only if it would otherwise be read back as something else."""
    is_plain = isinstance(value, str) and re.fullmatch(r'[^\s"{\[](.*\S)?', value) and _value(value) == value
    return str(value) if is_plain and not quoted else msgspec.json.encode(value).decode()


def _from_line(line: str) -> object:
    if re.fullmatch(r'"(?:[^"\\]|\\.)*"|null', line):
        return _json(line)
    return _value(line)


def _items(text: str) -> list[str]:
    return list(dict.fromkeys(item.strip() for item in re.split("[,;]", text) if item.strip()))


def _listed(names: list[str], before: object) -> list[object]:
    """The new list for a field. An event's `where` has no field, so it is carried over from the old list."""
    events = [item for item in before if isinstance(item, EventFilter)] if isinstance(before, list) else []
    items: list[object] = []
    for name in names:
        same = [event for event in events if event.name == name]
        items += [msgspec.to_builtins(event) if event.where else name for event in same] or [name]
    return items


def _pairs(lines: list[str], before: object) -> dict[str, str]:
    """Parse lines of `name = value`. A value of several lines is not shown in the field, so it is carried over."""
    pairs = {name: text for name, text in before.items() if "\n" in text} if isinstance(before, dict) else {}
    for line in lines:
        if not (match := re.fullmatch(r"([^=:]+?)\s*[=:]\s*(.*)", line)):
            raise Invalid("Write each line like NAME = value, not {line!r}.", line=line)
        pairs[match[1]] = match[2]
    return pairs


def _json(text: str, kind: type = object) -> object:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise Invalid("{error}.", error=error) from None


def _value(text: str) -> object:
    """Parse text as JSON where that loses nothing. `1.000` stays text, since it may well mean a thousand."""
    if re.match(r'[{\[]\s*["{]', text):
        return _json(text)
    try:
        value = _json(text)
    except Invalid:
        return text
    return value if isinstance(value, list | dict) or (value is not None and as_text(value) == text) else text
