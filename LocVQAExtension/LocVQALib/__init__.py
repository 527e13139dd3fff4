"""LocVQA's side of 3D Slicer. It imports neither the engine nor torch: those run in a process of their own."""
