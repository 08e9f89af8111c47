"""Greedy decoding and evaluation."""
