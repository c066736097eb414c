"""The modes that a wave can run in. They are bits, so that an integer is a set of them."""

from typing import Final

EXACT: Final = 1
"""Only live lanes are on."""
WQM: Final = 2
"""Helper lanes are on too, as far as control flow has brought them here."""
STRICT_WWM: Final = 4
"""Every lane is on, whatever control flow says."""
STRICT_WQM: Final = 8
"""Every lane of a quad with an active lane is on, whatever control flow says."""

PLAIN: Final = EXACT | WQM
STRICT: Final = STRICT_WWM | STRICT_WQM
ANY: Final = PLAIN | STRICT
