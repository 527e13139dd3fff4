"""Questions over folders of studies."""
