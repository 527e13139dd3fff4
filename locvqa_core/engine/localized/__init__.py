"""Answering with a localized-attention model."""
