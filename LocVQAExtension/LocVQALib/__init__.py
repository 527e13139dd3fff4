"""LocVQA's side of 3D Slicer. It imports neither the engine nor torch: those have their own process."""
