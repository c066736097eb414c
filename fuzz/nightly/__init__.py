"""The job behind `ci/nightly`: what is new, still there or fixed since the known list was made."""
