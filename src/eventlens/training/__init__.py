"""Training of the prior model: `python -m eventlens.training`."""
