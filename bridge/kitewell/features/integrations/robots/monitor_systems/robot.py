"""Has the bridge check what it depends on, and tells what has changed."""

from kitewell.core.messages import Message, joined
from kitewell.core.robots.options import options
from kitewell.features.integrations import systems
from kitewell.features.integrations.robots.monitor_systems.config import Config
from kitewell.sdk import Context, Result


def run(ctx: Context) -> Result:
    config = options(Config, ctx.config)
    checks = ctx.call(systems.check, config.min_free_mb, config.outbox_minutes, config.probes)
    ctx.call(systems.report, checks)
    if failing := [check.finding() for check in checks if check.problem]:
        summary = joined(Message("{count} of {total} failing.", count=len(failing), total=len(checks)), *failing)
    else:
        summary = Message("All {total} in order", total=len(checks))
    results = [{"key": check.key, **check.in_english()} for check in checks]
    return Result(True, summary, data={"failing": len(failing), "checks": results})
