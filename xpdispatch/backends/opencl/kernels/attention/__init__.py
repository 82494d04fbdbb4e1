"""Attention and its gradients, which never store the scores."""
