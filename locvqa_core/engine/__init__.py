"""From a scan, a region and a question to an answer."""
