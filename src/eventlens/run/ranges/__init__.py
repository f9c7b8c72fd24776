"""Collections that do not fit in memory: jobs on files, here or on a cluster."""
