"""Installing the engine into a folder of its own, and running it from there."""
