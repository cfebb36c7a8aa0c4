"""`gate validate`, and the warnings on a suite that cannot do its job."""
