"""Starting the engine's process and talking to it. No Qt."""
