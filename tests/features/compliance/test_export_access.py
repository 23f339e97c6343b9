"""Who may download an access export, which quotes far more than documents."""


async def test_a_token_that_only_reads_documents_cannot_download_an_access_export(rest):
    await rest("POST", "/tasks", {"title": "Call Eva Roth"})
    run = (await rest("POST", "/agents/gdpr-guard/run", {"inputs": {"name": "Eva Roth"}})).json
    export = f"/documents/{run['produced'][0]['ref']}/content"
    note = f"/documents/{(await rest('POST', '/documents:ingest', b'A note')).json['documentId']}/content"
    reader = await rest.token("documents:read", name="reader")
    topics = ("cases", "contacts", "documents", "invoices", "mail", "payments", "tasks")
    officer = await rest.token(*(f"{topic}:read" for topic in topics), "agents.run", name="officer")
    asked = [(export, reader), (note, reader), (export, officer), (export, None)]
    assert [(await rest("GET", path, token=token)).status for path, token in asked] == [403, 200, 200, 200]
