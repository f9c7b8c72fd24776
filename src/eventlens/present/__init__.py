"""Events for people and other programs: the web app, shares, exports and notebooks."""
