"""Runs recorded work: plans, the two tiers, and the bounds on what may stay pending."""
