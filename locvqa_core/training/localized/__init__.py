"""Training and comparing localized-attention models."""
