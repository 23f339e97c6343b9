"""The secrets that a run's workflow names. They are read once each time that the run gets a slot."""

from typing import NoReturn

from kitewell.core.engine.masking import DISTINCT, mask_of
from kitewell.core.engine.runs import ActiveRun
from kitewell.core.engine.step import secret_names
from kitewell.core.project import Project
from kitewell.core.store.secrets import MissingSecret


class RunSecrets(dict[str, str]):
    """The values by name, and their mask."""

    def __init__(self, project: Project, run: ActiveRun) -> None:
        values = {name: project.secrets.get(name) for name in secret_names(run.workflow)}
        super().__init__({name: value for name, value in values.items() if value is not None})
        self.unset = [name for name in values if name not in self]
        senders = [project.secrets.get(name) or "" for name in getattr(run.workflow.on.webhook, "secret", ())]
        self.mask = mask_of((*self.values(), *(secret for secret in senders if len(secret) >= DISTINCT)))

    def __missing__(self, name: str) -> NoReturn:
        raise MissingSecret(name)


def secrets_of(project: Project, run: ActiveRun) -> RunSecrets:
    if RunSecrets not in run.cache:
        run.cache[RunSecrets] = RunSecrets(project, run)
    secrets: RunSecrets = run.cache[RunSecrets]
    return secrets
