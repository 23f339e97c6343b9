"""With this folder on its PYTHONPATH, a bridge breaks one promise after another."""

import dataclasses

from msgspec.structs import replace

from kitewell.core.engine import dispatch
from kitewell.core.engine.settling import Settling
from kitewell.core.engine.step import Attempt
from kitewell.features.deliveries import transport as webhook
from kitewell.features.webhooks.relay.intake import Intake
from kitewell_shared.ids import new_id

_take, _settle, _send = Intake.take, Settling.settle, webhook.send


async def acknowledge_without_storing(self, arrived, notices):
    await _take(self, [each for each in arrived if b'"webhook-1"' not in each.request.body], notices)


def commit_effects_twice(self, tx, step, outcome, began):
    if str(outcome.summary) == "folder-2":
        self._dispatch.apply(tx, step.run.actor, outcome.effects)
        tx.execute("UPDATE tasks SET id = ? WHERE title = 'folder-2'", (new_id(),))
    return _settle(self, tx, step, outcome, began)


async def repeat_under_a_new_id(project, delivery, session):
    await _send(project, delivery, session)
    if b'"mail-4"' in delivery.content:
        await _send(project, replace(delivery, id=new_id()), session)


async def leave_files(self):
    self.log.close()


Intake.take = acknowledge_without_storing
Settling.settle = commit_effects_twice
webhook.TRANSPORT = dataclasses.replace(webhook.TRANSPORT, send=repeat_under_a_new_id)
Attempt.close = leave_files
dispatch._first_with_keys = lambda *_: None
