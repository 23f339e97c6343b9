"""project.yaml. Features add their own keys: see `sections`."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta

from kitewell.core.config.alerts import AlertTarget
from kitewell.core.config.event_filters import EventFilter
from kitewell.core.config.remote import Remote
from kitewell.core.config.robots import RobotSettings
from kitewell.core.config.schedule import CatchUp
from kitewell.core.config.sections import Section, SettingsFile
from kitewell.core.config.values import Name
from kitewell.core.features import ExtensionPoint

ROBOT_QUEUE = "robots"
_QUEUES = {"default": 5, ROBOT_QUEUE: 4}


class Endpoint(Remote, frozen=True, kw_only=True):
    """Where outgoing webhooks go."""

    events: list[EventFilter] = []
    """With none, it gets only what `api-bridge` routes to it."""


class ProjectSettings(SettingsFile, frozen=True, kw_only=True):
    sections: ClassVar[ExtensionPoint[Section[Any]]] = ExtensionPoint("project_sections")

    queues: dict[Name, Annotated[int, Meta(ge=1, le=256)]] = {}
    catch_up: bool | CatchUp = True
    alerts: list[AlertTarget] | None = None
    """None means the desktop."""
    language: Literal["en", "de", "ja", "ru"] = "en"
    """Of alerts and reports, and of mails to users who have chosen none."""
    webhooks: dict[Name, Endpoint] = {}
    robots: dict[Name, RobotSettings] = {}

    def queue_size(self, queue: str) -> int:
        return self.queues.get(queue) or _QUEUES.get(queue, 1)
