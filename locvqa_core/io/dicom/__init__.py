"""DICOM: headers become frames, frames become stacks, and a stack opens as a Scan."""
