"""The model of Tascon-Morales, Márquez-Neila and Sznitman (MICCAI 2023), and its four baselines."""
