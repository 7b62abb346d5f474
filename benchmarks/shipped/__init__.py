"""The parts of policy.py."""
