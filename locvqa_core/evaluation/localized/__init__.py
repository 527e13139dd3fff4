"""Scoring models on a question set, as the localized-attention paper does."""
