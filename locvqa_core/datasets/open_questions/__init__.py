"""VQA-Med, VQA-RAD and SLAKE, as they are published."""
