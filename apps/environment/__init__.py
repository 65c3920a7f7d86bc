"""Rooms and water: sampling points, their schedules, and what is found there."""
