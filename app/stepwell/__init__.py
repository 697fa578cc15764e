"""Stepwell: typed, checked, durable plans over your own capabilities."""
