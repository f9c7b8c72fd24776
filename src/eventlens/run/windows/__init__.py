"""Keep events up to date as items come and go."""
