"""The errors of a campaign."""


class CampaignError(Exception):
    """The campaign cannot start or go on. The message gives the reason and the remedy."""


class UnitInterruptedError(Exception):
    """Something outside a work unit, such as a dead worker, stopped it. It may be run again."""
