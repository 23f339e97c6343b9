"""The tax adviser's packages, for the registry of objects."""

from kitewell.core.links import Follow, Link
from kitewell.core.objects import Kind, Objects

_FILES = Link(
    "package",
    "document",
    "SELECT k.id, json_extract(value, '$.documentId') FROM month_packages k, json_each(contents, '$.files')",
)

OBJECTS = Objects(
    kinds=[Kind("package", "month_packages", title="month", page="months")],
    links={_FILES: Follow.HOLD},
    impersonal_tables="month_packages month_payments payment_accounts",
)
