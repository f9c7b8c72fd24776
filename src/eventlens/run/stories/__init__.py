"""The steps of a run that make stories: group the events, keep the ids, and describe."""
