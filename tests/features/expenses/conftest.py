from tests.support.paying import payer  # noqa: F401
