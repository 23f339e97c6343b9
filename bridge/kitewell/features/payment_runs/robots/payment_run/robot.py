"""Proposes a payment run for a person to approve, and reports the transfers that no statement shows."""

from decimal import Decimal

from kitewell.core.messages import Message, joined, plural
from kitewell.features.payment_runs import proposing
from kitewell.formats.wording import money
from kitewell.sdk import Context, Produced, Result
from kitewell_shared.ids import new_id


def run(ctx: Context) -> Result:
    if payment_id := ctx.inputs.get("paymentId"):
        ctx.call(proposing.settle_again, payment_id)
        return Result(True, Message("Compared the payment with the written runs."))
    ctx.call(proposing.report_late_runs)
    if ctx.inputs.get("onlyReport"):
        return Result(True, Message("Looked for transfers that are late."))
    plan = ctx.call(proposing.plan_for_robot, ctx.inputs.get("due"), ctx.inputs.get("account"))
    count = len(plan.left_out)
    left_out = plural(count, "{count} invoice is left out.", "{count:,} invoices are left out.") if count else None
    amount = sum((transfer.amount for transfer in plan.transfers), Decimal("0.00"))
    data = {"transfers": len(plan.transfers), "amount": str(amount), "leftOut": count}
    if not plan.transfers:
        return Result(
            True, joined(Message("Nothing is to be paid by {day}.", day=plan.terms.due_by), left_out), [], data
        )
    run_id = new_id()
    ctx.call(proposing.ask_for_approval, run_id, plan)
    proposed = plural(
        len(plan.transfers),
        "Proposed {count} transfer of {amount}, which waits for approval.",
        "Proposed {count:,} transfers of {amount}, which wait for approval.",
        amount=money(amount, "EUR"),
    )
    link = Produced("payment_run", run_id, f"{plan.terms.execute_on} {amount} EUR")
    return Result(True, joined(proposed, left_out), [link], data | {"paymentRunId": run_id})
