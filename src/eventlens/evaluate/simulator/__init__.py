"""Labelled streams of any size: Flickr-like photos and tweet-like posts; pictures and trips."""

from eventlens.evaluate.simulator.families import simulate_family
from eventlens.evaluate.simulator.knobs import FamilyKnobs, Knobs, PostKnobs, Simulation
from eventlens.evaluate.simulator.photos import simulate
from eventlens.evaluate.simulator.pictures import paint, paint_event
from eventlens.evaluate.simulator.posts import simulate_posts
from eventlens.evaluate.simulator.trips import Trip, simulate_trip

__all__ = [
    "FamilyKnobs",
    "Knobs",
    "PostKnobs",
    "Simulation",
    "Trip",
    "paint",
    "paint_event",
    "simulate",
    "simulate_family",
    "simulate_posts",
    "simulate_trip",
]
