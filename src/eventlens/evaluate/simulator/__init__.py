"""Labelled streams of any size: Flickr-like photos and tweet-like posts."""

from eventlens.evaluate.simulator.knobs import Knobs, PostKnobs, Simulation
from eventlens.evaluate.simulator.photos import simulate
from eventlens.evaluate.simulator.posts import simulate_posts

__all__ = ["Knobs", "PostKnobs", "Simulation", "simulate", "simulate_posts"]
