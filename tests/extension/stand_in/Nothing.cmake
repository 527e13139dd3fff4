# Packaging is not stood in for.
