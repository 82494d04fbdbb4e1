"""Ops in terms of other ops."""
