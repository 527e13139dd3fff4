"""Preprocessing, shared by training and answering, and augmentation."""
