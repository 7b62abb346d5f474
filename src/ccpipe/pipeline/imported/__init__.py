"""Runs that were made elsewhere, and are known by their logs."""
