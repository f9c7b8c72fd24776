"""Detection over more items than memory holds, as jobs that hand on files. Start at `driver`.

The data is divided in four ways, one after another:

- A *piece* is a run of consecutive rows of an input, or one of the store's files.
- A *bucket* holds all rows of some users, as bursts and habits belong to one user.
- A *range* holds the bursts of all users in a span of time, as events are local in time.
- A *batch* holds all rows of some events, as an event is described whole.
"""
