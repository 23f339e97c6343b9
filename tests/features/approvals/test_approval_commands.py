"""Approvals and tasks through the real command."""

from tests.support.waiting import eventually

TWICE = """
    steps:
      - approve: First?
      - run: echo one >> acted
      - approve: Second?
      - run: echo two >> acted
"""


def test_an_approval_waits_across_a_restart_binds_what_was_shown_and_acts_once(bridge):
    bridge.workflow("twice", TWICE)
    run_id = bridge.start().run("twice")["runId"]
    bridge.kill()
    [first] = bridge.start().json("approvals")
    assert "run: echo one >> acted" in bridge.cli("approvals", run_id).stdout

    assert bridge.json("approve", run_id, "--digest", first["digest"], "--note", "fine")["state"] == "waiting"
    assert "not what that digest" in bridge.cli("approve", run_id, "--digest", first["digest"], status=1).stderr
    assert "already approved by owner" in bridge.cli("approve", first["approvalId"], status=1).stderr
    assert bridge.api("POST", f"/approvals/{run_id}/approve", {}).status == 400
    assert "cannot be edited" in bridge.cli("approve", run_id, "--edit", "then=x", status=2).stderr

    assert bridge.json("reject", run_id, "--note", "no")["summary"] == "Rejected by owner: no"
    assert (bridge.folder / "acted").read_text() == "one\n"
    decided = [(a["state"], a["decidedBy"], a["note"]) for a in bridge.get("/approvals?state=all")]
    assert decided == [("rejected", "owner", "no"), ("approved", "owner", "fine")]


def test_a_run_that_waits_for_several_decisions_names_them_also_those_of_its_child(bridge):
    bridge.workflow("child", "steps: [{approve: Deploy?}]")
    loop = "{for_each: [Ada, Ben], limit: 2, approve: 'Pay ${item}?'}"
    bridge.workflow("many", f"steps: [{loop}, {{needs: [], workflow: child}}]")
    run_id = bridge.start().run("many")["runId"]
    asked = {each["title"]: each for each in bridge.json("approvals", run_id)}
    assert sorted(asked) == ["Deploy?", "Pay Ada?", "Pay Ben?"]
    assert f"{asked['Pay Ada?']['approvalId']}  Pay Ada?" in bridge.cli("approve", run_id, status=1).stderr
    assert bridge.api("POST", f"/approvals/{run_id}/reject", {}).status == 409

    for title in ("Pay Ben?", "Pay Ada?"):
        decided = bridge.api("POST", f"/approvals/{run_id}/approve", {"digest": asked[title]["digest"]}).json
        assert (decided["title"], decided["state"]) == (title, "approved")
    assert bridge.api("POST", f"/approvals/{run_id}/approve", {"digest": asked["Pay Ada?"]["digest"]}).status == 409
    bridge.cli("approve", run_id)
    assert bridge.get(f"/runs/{run_id}?wait=30")["state"] == "succeeded"


def test_tasks_are_added_assigned_listed_and_completed(bridge):
    document_id = bridge.start().api("POST", "/documents:ingest", b"offer").json["documentId"]
    task = bridge.json("tasks", "add", "Call back", "--due", "31.03.2031", "--link", document_id)
    assert (task["dueDate"], task["links"][0]["kind"]) == ("2031-03-31", "document")
    assert bridge.json("tasks", "assign", task["taskId"], "Ada")["dueDate"] == "2031-03-31"
    assert "Call back" in bridge.cli("tasks", "--assignee", "ada").stdout
    assert bridge.get("/tasks?dueBy=2031-03-30&kind=task") == []
    assert bridge.json("--project", "default", "tasks", "complete", task["taskId"])["completedBy"] == "owner"
    assert bridge.get("/tasks?assignee=Ada") == []


def test_only_the_scope_to_decide_repeats_a_step_that_was_cut_off(bridge):
    bridge.workflow("pay", "on_interrupt: hold\nsteps: [{run: 'test -e began || { touch began; sleep 100; }'}]")
    run_id = bridge.start().api("POST", "/runs", {"id": "pay", "wait": 0}).json["runId"]
    eventually((bridge.folder / "began").exists)
    bridge.kill()
    bridge.start()
    runner, decider = (
        bridge.api("POST", "/tokens", {"name": name, "scopes": [scope]}).json["token"]
        for name, scope in (("runner", "agents.run"), ("decider", "approvals:decide"))
    )
    assert bridge.api("POST", f"/runs/{run_id}/retry", token=runner).status == 409
    [asked] = bridge.api("GET", "/approvals", token=decider).json
    decided = bridge.api("POST", f"/approvals/{run_id}/approve", {"digest": asked["digest"]}, token=decider).json
    assert decided["decidedBy"] == "token:decider" and bridge.finished(1)[0]["ok"]
