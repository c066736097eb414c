"""The nightly job: what is new, still there or fixed since the known list was made."""
