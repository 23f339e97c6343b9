from tests.support.mail import certificates, smtp  # noqa: F401
from tests.support.paying import payer  # noqa: F401
